import { expect, test } from "@playwright/test";
import { clusterThrough, leftovers, makeApp, openTerminal, signIn, startGateway, tcpProxy } from "../support/index.js";

const MIB = 1024 * 1024;

/** @type {Awaited<ReturnType<typeof makeApp>>} */
let app;
test.beforeAll(async () => (app = await makeApp()));
test.afterAll(() => app.remove());

/** @typedef {import("../support/index.js").Terminal} Terminal */

/**
 * Opens a session on a gateway of its own, lets `use` run it into a limit, and checks what every ending has in common.
 * @param {{config: Record<string, any>, quietMillis?: number}} setting
 * @param {(terminal: Terminal) => Promise<unknown>} use
 */
async function runIntoLimit({ config, quietMillis }, use) {
  const gateway = await startGateway(config);
  const proxy = await tcpProxy(`http://127.0.0.1:${gateway.port}`, { quietMillis });
  try {
    const owner = await signIn(gateway, "owner");
    const { id } = await owner.createSession({ ...app.target, hold: true });
    const terminal = await openTerminal(owner.at(proxy), id);
    await use(terminal);
    const session = await owner.settled(id);
    expect(session.recording.complete).toBe(true);
    expect(await leftovers(session)).toEqual([]);
    return { session, terminal, recording: await owner.recording(id) };
  } finally {
    proxy.close();
    await gateway.stop();
  }
}

async function idle() {
  const quietMillis = 12_000;
  const cluster = await clusterThrough("dev", { quietMillis });
  const config = { times: { idle: 15 }, cluster: { dev: { kubeconfig: cluster.kubeconfig } } };
  const { session, terminal } = await runIntoLimit({ config, quietMillis }, async (terminal) => {
    await terminal.waitForMessage(({ idle_ends_at }) => idle_ends_at);
    expect(await terminal.waitForMessage("ended")).toMatchObject({ reason: "idle" });
  });
  cluster.close();
  expect(session).toMatchObject({ end_reason: "idle", end_detail: "Nothing was typed for 15 seconds." });
  expect(terminal.messages.map(({ link }) => link)).not.toContain("reconnecting");
}

async function disconnected() {
  const { session, recording } = await runIntoLimit({ config: { times: { disconnect: 15 } } }, async (terminal) => {
    await terminal.run("(sleep 1; echo to-$((0))-browsers) & true");
    terminal.socket.terminate();
  });
  expect(session.end_reason).toBe("disconnected");
  expect(recording.output).toContain("to-0-browsers");
}

/** What is not UTF-8 follows its lossy event, in base64. */
function exactOutput(events) {
  const pieces = [];
  for (const [, code, data] of events) {
    if (code === "o") pieces.push(Buffer.from(data));
    else if (code === "b" && data.startsWith("o:")) pieces[pieces.length - 1] = Buffer.from(data.slice(2), "base64");
  }
  return Buffer.concat(pieces);
}

async function tooLarge() {
  const config = { limits: { recording_bytes: MIB } };
  const { session, terminal, recording } = await runIntoLimit({ config }, async (terminal) => {
    await terminal.run("head -c 145000 /dev/zero");
    await terminal.waitForMessage(({ size_percent }) => size_percent >= 80);
    terminal.type("cat /dev/urandom\r");
    await terminal.waitForMessage("ended");
  });
  expect(session.end_reason).toBe("size_limit");
  expect(recording.bytes.length).toBeGreaterThan(0.98 * MIB);
  expect(recording.bytes.length).toBeLessThanOrEqual(MIB);
  // As bytes, since random output may end inside a character.
  expect(exactOutput(recording.events).equals(Buffer.concat(terminal.frames))).toBe(true);
}

test("a limit warns, ends the session with its reason, and loses no output", async () => {
  await Promise.all([
    test.step("idle, behind proxies that close quiet connections: a ping is not activity", idle),
    test.step("no browser: the session goes on recording until the limit", disconnected),
    test.step("the recording's size", tooLarge),
  ]);
});
