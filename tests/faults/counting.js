// Every fault strikes a session that prints numbered lines, runs a traced program for each, and has a download in
// flight. Each is judged by the same questions.
import { expect, test } from "@playwright/test";
import { leftovers, makeApp, openTerminal, signIn, startGateway, until } from "../support/index.js";
import { Download, PREPARE_PIPES } from "./download.js";

/** `cargo xtask faults` runs the slow faults too. */
export const allFaults = process.env.TOWER_FAULTS === "all";

/** The pause after line N is this many microseconds and N more, so that each program says which line it follows. */
const PAUSE = 100_000;
/** How many programs of one command are all listed. */
const LISTED_PROGRAMS = 1000;
// Bash can go on with a loop after a Ctrl-C that comes between two of its programs. The second loop runs none, so it always
// stops, and then the first has nowhere to write.
const COUNT = `(i=0; while echo "line $((++i))"; do usleep $((${PAUSE} + i)); done) | while read -r line; do echo "$line"; done`;
const COUNT_FAST = "seq 9999999 | sed 's/^/line /'";

/** @type {(output: string) => number[]} */
const numbersIn = (output) => [...output.matchAll(/line (\d+)\r\n/g)].map(([, number]) => Number(number));

/** @type {(numbers: number[]) => void} */
const expectEachOnce = (numbers) =>
  expect(
    numbers.findIndex((number, index) => number !== index + 1),
    `a gap or a repeat in ${numbers.slice(0, 999)}`,
  ).toBe(-1);

/**
 * The recording has the counting command once, and the program after each line once.
 * @type {(events: [number, string, string][], command: string, lines: number, complete: boolean) => void}
 */
function expectTraced(events, command, lines, complete) {
  const traces = events.filter(([, code]) => code === "t").map(([, , data]) => JSON.parse(data));
  const commands = traces.filter(({ type, text }) => type === "command" && text === command);
  expect(commands).toHaveLength(1);
  /** @type {(wanted: string) => any[]} */
  const own = (wanted) => traces.filter(({ type, command }) => type === wanted && command === commands[0].id);
  const programs = own("program").map(({ args }) => args);
  if (command === COUNT_FAST) return expect(programs.map(([name]) => name).sort()).toEqual(["sed", "seq"]);
  expectEachOnce(programs.slice(0, LISTED_PROGRAMS).map(([, pause]) => pause - PAUSE));
  // The last line's program may not have started. Those that are not listed are counted by the end.
  const runs = own("omitted").reduce((sum, { count }) => sum + count, programs.length);
  expect(runs).toBeGreaterThanOrEqual(Math.min(lines - 1, complete ? Infinity : LISTED_PROGRAMS));
}

/** @typedef {import("../support/index.js").Client} Client */

export class Counting {
  /** @type {Download[]} */
  #downloads = [];
  #command = COUNT;

  /**
   * @param {Client} client
   * @param {string} id
   * @param {import("../support/index.js").Terminal} terminal
   */
  constructor(client, id, terminal) {
    this.client = client;
    this.id = id;
    this.terminal = terminal;
  }

  /** @type {(client: Client, fields: Record<string, any>, options?: {fast?: boolean}) => Promise<Counting>} */
  static async start(client, fields, options) {
    return Counting.in(client, (await client.createSession({ ...fields, download: true })).id, options);
  }

  /** @type {(client: Client, id: string, options?: {fast?: boolean}) => Promise<Counting>} */
  static async in(client, id, { fast = false } = {}) {
    const counting = new Counting(client, id, await connect(client, id));
    await counting.terminal.run(PREPARE_PIPES);
    if (fast) counting.#command = COUNT_FAST;
    counting.terminal.type(`${counting.#command}\r`);
    await Promise.all([counting.startDownload(), counting.terminal.waitFor("line 2\r\n")]);
    return counting;
  }

  /** The latest. */
  get download() {
    return this.#downloads[this.#downloads.length - 1];
  }

  async startDownload() {
    this.#downloads.push(await Download.start(this.client, this.id, this.#downloads.length + 1));
  }

  /** Checks that the fault has broken the download off, and starts another. */
  async downloadsAgain() {
    expect(await this.download.ended()).toBe("broken");
    await this.startDownload();
  }

  /** The last line that the browser has shown. */
  get shown() {
    return numbersIn(this.terminal.output).at(-1) ?? 0;
  }

  /** Waits for more lines, and checks that the screen has each once. */
  async goesOn(lines = 3) {
    await this.terminal.waitFor(`line ${this.shown + lines}\r\n`, { timeout: 90_000 + lines * 200 });
    expectEachOnce(numbersIn(this.terminal.output));
  }

  /** Waits until the browser is told that checkpoints no longer fail. */
  async storesAgain() {
    const status = () => this.terminal.messages.findLast(({ type }) => type === "status");
    await until("a checkpoint", () => !status().checkpoint.failing_until);
    await this.goesOn();
  }

  /** Opens a new socket, as the page does, and checks that the same shell is there with its screen. */
  async reconnect(client = this.client) {
    const shown = this.shown;
    this.client = client;
    this.terminal = await connect(client, this.id);
    await this.terminal.waitFor(`line ${shown}\r\n`);
    await this.goesOn();
  }

  async interrupt() {
    const from = this.terminal.output.length;
    this.terminal.type("\x03");
    await this.terminal.waitFor("$ ", { from });
  }

  /**
   * Checks that keys still reach the shell and that the download comes to its end, ends the session, and judges it.
   * @param {{downloadMayBreak?: boolean}} [options] for a fault that may or may not have met the saving of its progress
   */
  async end({ downloadMayBreak = false } = {}) {
    await this.interrupt();
    if (downloadMayBreak) {
      const { downloads } = await this.client.session(this.id);
      if (downloads.at(-1).ended_at) await this.downloadsAgain();
    }
    await this.terminal.run(this.download.finishCommand);
    expect(await this.download.ended()).toBe("whole");
    await this.client.act(this.id, "end");
    return this.endedAs("ended_by_person");
  }

  /**
   * The reason is the true one, nothing is left, the recording has each line and program once, and each download is on
   * the record as it went.
   * @param {string} reason
   * @param {{mayBeIncomplete?: boolean}} [options] for when the pod or the supervisor itself was lost
   */
  async endedAs(reason, { mayBeIncomplete = false } = {}) {
    const session = await this.client.settled(this.id, { timeout: 180_000 });
    expect(session.end_reason, session.end_detail).toBe(reason);
    await expect.poll(() => leftovers(session)).toEqual([]);
    const { events, output } = await this.client.recording(this.id);
    const numbers = numbersIn(output);
    expectEachOnce(numbers);
    if (!mayBeIncomplete) expect(session.recording.complete).toBe(true);
    if (session.recording.complete) expect(numbers.length).toBeGreaterThanOrEqual(this.shown);
    expect(session.recording.programs_traced).toBe(true);
    expectTraced(events, this.#command, numbers.length, session.recording.complete);
    await this.download.ended();
    expect(session.downloads).toHaveLength(this.#downloads.length);
    this.#downloads.forEach((download, index) => download.expectRecordedAs(session.downloads[index]));
    return session;
  }
}

/** @type {(client: Client, id: string) => ReturnType<typeof openTerminal>} */
function connect(client, id) {
  let failure = "";
  return until(
    () => `the terminal to open: ${failure}`,
    () => openTerminal(client, id).catch((error) => void (failure = error)),
  );
}

/** Gives the file an app, and gives the fields of a request for a held copy of it. */
export function useApp() {
  /** @type {Awaited<ReturnType<typeof makeApp>>} */
  let app;
  test.beforeAll(async () => (app = await makeApp()));
  test.afterAll(() => app.remove());
  return () => ({ ...app.target, hold: true });
}

/**
 * Runs `use` with a gateway of its own, whose log is attached if that fails.
 * @param {Record<string, any>} config
 * @param {(owner: Client, gateway: import("../support/index.js").Gateway) => Promise<unknown>} use
 */
export async function withGateway({ port, times, ...config }, use) {
  const gateway = await startGateway({ ...config, times: { checkpoint: 1, ...times } }, { port });
  try {
    await use(await signIn(gateway, "owner"), gateway);
  } catch (error) {
    await test.info().attach("gateway.log", { body: gateway.logs(), contentType: "text/plain" });
    throw error;
  } finally {
    await gateway.kill();
  }
}

/**
 * Faults mostly wait, so they run side by side.
 * @param {Record<string, () => Promise<unknown>>} faults
 */
export async function sideBySide(faults) {
  const results = await Promise.allSettled(Object.entries(faults).map(([name, fault]) => test.step(name, fault)));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}
