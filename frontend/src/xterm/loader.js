// Stands in for the `xterm` and `xterm-addon-fit` packages that xterm-js-rs imports, so that only a page with a
// terminal downloads them. The build gives each "/assets/…" address its hashed name.

/** @typedef {import("@xterm/xterm").Terminal} Xterm */

/** @type {typeof import("@xterm/xterm").Terminal} */
export let Terminal;
/** @type {typeof import("@xterm/addon-fit").FitAddon} */
export let FitAddon;
/** @type {typeof import("@xterm/addon-unicode11").Unicode11Addon} */
let Unicode11Addon;
/** @type {Promise<void> | undefined} */
let loading;
/** @type {Promise<void> | undefined} */
let warmingUp;

// xterm.js loops as often as these sequences say, which may be two billion times.
const COUNTED_SEQUENCES = ["S", "T", "L", "M", "I", "Z", "b"];
const MAX_COUNT = 1000;
const MAX_REPEATED_CLUSTER = 8;

const SMALLEST_FONT = 3;
const READABLE_FONT = 12;
const FONT_STEP = 0.25;
/** How many cells an arrow key pans by. */
const PAN_CELLS = 4;
const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

const LINK = 8;
const CLIPBOARD = 52;
const FILE_OFFER = 7770;
const PALETTE = [4, 10, 11, 12];

/** Resolves once the classes above exist. */
export function load() {
  loading ??= Promise.all([
    import("/assets/xterm.js"),
    import("/assets/xterm-fit.js"),
    import("/assets/xterm-unicode.js"),
    stylesheet("/assets/xterm.css"),
  ]).then(([xterm, fit, unicode]) => {
    ({ Terminal } = xterm);
    ({ FitAddon } = fit);
    ({ Unicode11Addon } = unicode);
    document.addEventListener("paste", keepPasteOutOfPage, { capture: true });
  });
  return loading;
}

/**
 * xterm.js sends a paste, and then lets the browser put it in a hidden field too. A large one stalls the next key.
 * @param {ClipboardEvent} event
 */
function keepPasteOutOfPage(event) {
  if (event.target instanceof Element && event.target.closest(".xterm")) event.preventDefault();
}

/** Runs a terminal once, out of sight. The first one pays for compiling xterm.js and for finding its font. */
export function warmUp() {
  warmingUp ??= load().then(async () => {
    await new Promise((idle) => (globalThis.requestIdleCallback ?? setTimeout)(idle));
    // The page's own terminal has come first, and done the same.
    if (document.querySelector(".xterm")) return;
    const stage = document.body.appendChild(document.createElement("div"));
    Object.assign(stage, { className: "terminal-warm-up", inert: true });
    const terminal = new Terminal({ fontFamily: getComputedStyle(stage).fontFamily, rows: 2, allowProposedApi: true });
    prepare(terminal);
    terminal.open(stage.attachShadow({ mode: "closed" }).appendChild(document.createElement("div")));
    terminal.write("\x1b[?7l\x1b[1H\x1b[m\x1b[2K\x1b[0;38;5;2m~ $\x1b[?25h");
    await new Promise((drawn) => terminal.onRender(drawn));
    setTimeout(() => (terminal.dispose(), stage.remove()));
  });
  return warmingUp;
}

/** @param {string} href */
function stylesheet(href) {
  return new Promise((onload, onerror) => {
    document.head.prepend(Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload, onerror }));
  });
}

/**
 * Gives a new terminal today's character widths, and ignores the sequences that could hang the page or act on it.
 * @param {Xterm} terminal
 */
export function prepare(terminal) {
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";

  // A handler that returns true swallows its sequence. Window operations are off by default.
  const { parser } = terminal;
  for (const final of COUNTED_SEQUENCES) {
    parser.registerCsiHandler({ final }, ([count]) => Number(count) > MAX_COUNT);
  }
  parser.registerCsiHandler({ final: "b" }, () => clusterBeforeCursor(terminal) > MAX_REPEATED_CLUSTER);
  parser.registerOscHandler(LINK, () => true);
  parser.registerOscHandler(CLIPBOARD, () => true);
  for (const code of PALETTE) {
    // A program may ask for a colour, but not set one: that could hide text from someone watching.
    parser.registerOscHandler(code, (request) => !/^(\d+;)?\?$/.test(request));
  }
}

/**
 * @param {Xterm} terminal
 * @param {(path: string) => void} offered
 */
export function onFileOffer(terminal, offered) {
  terminal.parser.registerOscHandler(FILE_OFFER, (path) => (offered(path), true));
}

/**
 * Makes an open terminal read-only: the wheel scrolls the page, and a tap brings up no keyboard.
 * @param {Xterm} terminal
 */
export function makeReadOnly(terminal) {
  terminal.attachCustomWheelEventHandler(() => false);
  Object.assign(terminal.textarea ?? {}, { readOnly: true, inputMode: "none", ariaLabel: "Recorded screen" });
}

/**
 * The largest font in which so many cells fit. If that is too small to read, a readable one, and `parent` is set to pan.
 * @param {HTMLElement} parent
 * @param {number} cols
 * @param {number} rows
 * @param {number} atMost
 */
export function chooseFont(parent, cols, rows, atMost) {
  const size = largestFont(parent, cols, rows, atMost);
  return parent.toggleAttribute("data-pans", size < READABLE_FONT && !parent.hasAttribute("data-fit"))
    ? READABLE_FONT
    : size;
}

/**
 * Lets `parent` pan over a terminal that is larger than it. It follows the cursor until someone pans away from it.
 * @param {Xterm} terminal
 * @param {HTMLElement} parent
 * @param {() => void} rescale
 * @returns {(col?: number, row?: number) => void} Pans to a cell, or to the cursor, with the next drawing.
 */
export function pan(terminal, parent, rescale) {
  const screen = /** @type {HTMLElement} */ (parent.querySelector(".xterm-screen"));
  const pans = () => parent.hasAttribute("data-pans");
  const cellSize = () => [screen.offsetWidth / terminal.cols, screen.offsetHeight / terminal.rows];
  const cursor = () => [Math.min(terminal.buffer.active.cursorX, terminal.cols - 1), terminal.buffer.active.cursorY];
  /** @type {number[] | undefined} */
  let wanted;
  let following = true;
  // What was last drawn and panned to, which tells a change from a redraw, and the viewer's panning from this code's.
  let [drawn, panned] = ["", ""];
  const scrolled = () => `${parent.scrollLeft} ${parent.scrollTop}`;

  /** Where `parent` must be scrolled to for this cell to show: where it is, or else at the start if that will do. */
  const scrollFor = (/** @type {number[]} */ cell) =>
    cellSize().map((size, axis) => {
      const [from, room] = axis ? [parent.scrollTop, parent.clientHeight] : [parent.scrollLeft, parent.clientWidth];
      const [start, end] = [cell[axis] * size, (cell[axis] + 1) * size];
      if (start >= from - 1 && end <= from + room + 1) return from;
      return end <= room ? 0 : axis ? end - room : start - room / 2;
    });
  terminal.onRender(() => {
    const now = [cursor(), terminal.cols, terminal.rows, pans()].join();
    const cell = wanted ?? (following && now !== drawn ? cursor() : undefined);
    [wanted, drawn] = [undefined, now];
    if (!cell || !pans()) return;
    const [left, top] = scrollFor(cell);
    parent.scrollTo(left, top);
    panned = scrolled();
  });
  parent.addEventListener("scroll", () => {
    following = !pans() || scrolled() === panned || scrollFor(cursor()).join(" ") === scrolled();
  });

  // xterm.js would take the wheel for its own lines above the screen. It gets it once panning is at its end.
  const wheel = (/** @type {WheelEvent} */ { deltaX, deltaY, shiftKey }) => {
    const { viewportY, baseY } = terminal.buffer.active;
    return shiftKey || Math.abs(deltaX) > Math.abs(deltaY) || (deltaY < 0 ? parent.scrollTop > 0 : viewportY === baseY);
  };
  parent.addEventListener("wheel", (event) => pans() && wheel(event) && event.stopPropagation(), {
    capture: true,
    passive: true,
  });
  parent.addEventListener("keydown", (event) => {
    const step = ARROWS.get(event.key);
    if (!step || !pans() || event.altKey || event.shiftKey) return;
    const [left, top] = cellSize().map((size, axis) => step[axis] * size * PAN_CELLS);
    parent.scrollBy(left, top);
    event.preventDefault();
    event.stopPropagation();
  });

  const observer = new MutationObserver(rescale);
  observer.observe(parent, { attributeFilter: ["data-fit"] });
  terminal.loadAddon({ activate() {}, dispose: () => observer.disconnect() });
  return (col, row) => {
    wanted = col === undefined || row === undefined ? cursor() : [col, row];
    following = true;
    if (pans()) terminal.refresh(0, 0);
  };
}

/**
 * The largest font in which so many cells fit. It measures as xterm.js does, but with no layout for each try.
 * @param {HTMLElement} parent
 * @param {number} cols
 * @param {number} rows
 * @param {number} atMost
 */
function largestFont(parent, cols, rows, atMost) {
  // With the room that scroll bars take, or they would keep themselves there.
  const { offsetWidth, offsetHeight } = parent;
  const family = getComputedStyle(parent).getPropertyValue("--font-mono");
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  if (!canvas || offsetHeight === 0) return atMost;
  /** @param {number} size */
  const room = (size) => {
    canvas.font = `${size}px ${family}`;
    const { width, fontBoundingBoxAscent, fontBoundingBoxDescent } = canvas.measureText("W");
    const height = Math.ceil((fontBoundingBoxAscent + fontBoundingBoxDescent) * devicePixelRatio) / devicePixelRatio;
    return Math.min(offsetWidth / (cols * width), offsetHeight / (rows * height));
  };
  // Rows are whole pixels high, so the estimate can be a little too large.
  let size = Math.min(atMost, Math.floor((atMost * room(atMost)) / FONT_STEP) * FONT_STEP);
  while (size > SMALLEST_FONT && room(size) < 1) size -= FONT_STEP;
  return Math.max(size, SMALLEST_FONT);
}

/**
 * A character can carry any number of combining marks, and a repeat copies them all.
 * @param {Xterm} terminal
 */
function clusterBeforeCursor({ buffer: { active } }) {
  const line = active.getLine(active.baseY + active.cursorY);
  return Math.max(...[1, 2].map((back) => line?.getCell(active.cursorX - back)?.getChars().length ?? 0));
}
