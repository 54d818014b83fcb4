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

// xterm.js loops as often as these sequences say, which may be two billion times.
const COUNTED_SEQUENCES = ["S", "T", "L", "M", "I", "Z", "b"];
const MAX_COUNT = 1000;
const MAX_REPEATED_CLUSTER = 8;

const LINK = 8;
const CLIPBOARD = 52;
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
  });
  return loading;
}

/** @param {string} href */
function stylesheet(href) {
  return new Promise((onload, onerror) => {
    document.head.prepend(Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload, onerror }));
  });
}

/**
 * Gives a new terminal today's character widths, and takes from its output the power to hang or act on the page.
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
 * Makes an open terminal a picture: the wheel scrolls the page, and a tap brings up no keyboard.
 * @param {Xterm} terminal
 */
export function present(terminal) {
  terminal.attachCustomWheelEventHandler(() => false);
  Object.assign(terminal.textarea ?? {}, { readOnly: true, inputMode: "none", ariaLabel: "Recorded screen" });
}

/**
 * A character can carry any number of combining marks, and a repeat copies them all.
 * @param {Xterm} terminal
 */
function clusterBeforeCursor({ buffer: { active } }) {
  const line = active.getLine(active.baseY + active.cursorY);
  return Math.max(...[1, 2].map((back) => line?.getCell(active.cursorX - back)?.getChars().length ?? 0));
}
