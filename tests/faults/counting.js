// Every fault strikes a session that prints numbered lines, and is judged by the same questions.
import { expect, test } from "@playwright/test";
import { leftovers, makeApp, openTerminal, signIn, startGateway, until } from "../support/index.js";

/** `cargo xtask faults` runs the slow faults too. */
export const allFaults = process.env.TOWER_FAULTS === "all";

// The subshell makes the loop one job. Otherwise a Ctrl-C that comes just as a `usleep` has exited is lost.
const COUNT = `(i=0; while :; do i=$((i + 1)); echo "line $i"; usleep 100000; done)\r`;
const COUNT_FAST = "seq 9999999 | sed 's/^/line /'\r";

/** @type {(output: string) => number[]} */
const numbersIn = (output) => [...output.matchAll(/line (\d+)\r\n/g)].map(([, number]) => Number(number));

/** @type {(numbers: number[]) => void} */
const expectEachOnce = (numbers) =>
  expect(
    numbers.findIndex((number, index) => number !== index + 1),
    `a gap or a repeat in ${numbers.slice(0, 999)}`,
  ).toBe(-1);

/** @typedef {import("../support/index.js").Client} Client */

export class Counting {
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
    return Counting.in(client, (await client.createSession(fields)).id, options);
  }

  /** @type {(client: Client, id: string, options?: {fast?: boolean}) => Promise<Counting>} */
  static async in(client, id, { fast = false } = {}) {
    const counting = new Counting(client, id, await connect(client, id));
    await counting.terminal.waitForPrompt();
    counting.terminal.type(fast ? COUNT_FAST : COUNT);
    await counting.terminal.waitFor("line 2\r\n");
    return counting;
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

  /** Checks that keys still reach the shell, ends the session, and judges it. */
  async end() {
    await this.interrupt();
    await this.client.act(this.id, "end");
    return this.endedAs("ended_by_person");
  }

  /**
   * The reason is the true one, nothing is left, and the recording has each line once.
   * @param {string} reason
   * @param {{mayBeIncomplete?: boolean}} [options] for when the pod or the supervisor itself was lost
   */
  async endedAs(reason, { mayBeIncomplete = false } = {}) {
    const session = await this.client.settled(this.id, { timeout: 180_000 });
    expect(session.end_reason, session.end_detail).toBe(reason);
    await expect.poll(() => leftovers(session)).toEqual([]);
    const numbers = numbersIn((await this.client.recording(this.id)).output);
    expectEachOnce(numbers);
    if (!mayBeIncomplete) expect(session.recording.complete).toBe(true);
    if (session.recording.complete) expect(numbers.length).toBeGreaterThanOrEqual(this.shown);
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
