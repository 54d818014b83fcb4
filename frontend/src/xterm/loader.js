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
const FONT_STEP = 0.25;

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
 * The largest font in which so many cells fit. It measures as xterm.js does, but with no layout for each try.
 * @param {HTMLElement} parent
 * @param {number} cols
 * @param {number} rows
 * @param {number} atMost
 */
export function largestFont(parent, cols, rows, atMost) {
  const { clientWidth, clientHeight } = parent;
  const family = getComputedStyle(parent).getPropertyValue("--font-mono");
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  if (!canvas || clientHeight === 0) return atMost;
  /** @param {number} size */
  const room = (size) => {
    canvas.font = `${size}px ${family}`;
    const { width, fontBoundingBoxAscent, fontBoundingBoxDescent } = canvas.measureText("W");
    const height = Math.ceil((fontBoundingBoxAscent + fontBoundingBoxDescent) * devicePixelRatio) / devicePixelRatio;
    return Math.min(clientWidth / (cols * width), clientHeight / (rows * height));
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
