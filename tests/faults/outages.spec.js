import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { clusterThrough, lab, leftovers, tcpProxy } from "../support/index.js";
import { Counting, allFaults, sideBySide, useApp, withGateway } from "./counting.js";

const copy = useApp();

/** @typedef {{cut(): void, stall(): void, restore(): void}} Line */
/** @typedef {(counting: Counting, line: Line, gateway: import("../support/index.js").Gateway) => Promise<unknown>} Fault */

/** @param {Fault} fault */
async function withoutApiServer(fault) {
  const line = await clusterThrough("dev");
  await withGateway({ cluster: { dev: { kubeconfig: line.kubeconfig } } }, async (owner, gateway) =>
    fault(await Counting.start(owner, copy()), line, gateway),
  ).finally(line.close);
}

/** @type {(times: Record<string, number>, fault: Fault) => Promise<void>} */
async function withoutStore(times, fault) {
  const line = await tcpProxy(lab.store.endpoint);
  await withGateway({ times, store: { endpoint: line.url } }, async (owner, gateway) =>
    fault(await Counting.start(owner, copy()), line, gateway),
  ).finally(line.close);
}

/** @type {(how: "cut" | "stall", seconds: number) => Promise<void>} */
const apiServerAway = (how, seconds) =>
  withoutApiServer(async (counting, line) => {
    line[how]();
    await counting.terminal.waitForMessage(({ link }) => link === "reconnecting");
    counting.terminal.type("~");
    await sleep(seconds * 1000);
    line.restore();
    await counting.goesOn(seconds * 10 + 3);
    await counting.downloadsAgain();
    await counting.end();
    const { events } = await counting.client.recording(counting.id);
    expect(events.filter(([, code, data]) => code === "i" && data.includes("~"))).toHaveLength(1);
  });

/** @type {(how: "cut" | "stall", seconds: number) => Promise<void>} */
const endedWithApiServerAway = (how, seconds) =>
  withoutApiServer(async (counting, line) => {
    line[how]();
    await counting.client.act(counting.id, "end");
    await counting.client.waitForSession(counting.id, ({ cleanup }) =>
      /cannot be reached/.test(cleanup.notes[0]?.text),
    );
    await sleep(seconds * 1000);
    line.restore();
    await counting.endedAs("ended_by_person");
  });

const apiServerAwayTooLong = () =>
  withoutApiServer(async (counting, line) => {
    line.cut();
    await counting.terminal.waitForMessage("ended", { timeout: 180_000 });
    line.restore();
    const session = await counting.endedAs("supervisor_lost", { mayBeIncomplete: true });
    expect(session).toMatchObject({
      end_detail: expect.stringContaining("API server"),
      recording: { complete: false },
    });
  });

/** @type {(how: "cut" | "stall", seconds: number) => Promise<void>} */
const storeAway = (how, seconds) =>
  withoutStore({}, async (counting, line) => {
    line[how]();
    await counting.terminal.waitForMessage(({ checkpoint }) => checkpoint?.failing_until);
    await counting.goesOn(seconds * 10);
    line.restore();
    await counting.storesAgain();
    await counting.end();
  });

/** @type {(times: Record<string, number>, seconds: number) => Promise<void>} */
const storeAwayTooLong = (times, seconds) =>
  withoutStore(times, async (counting, line, gateway) => {
    line.cut();
    const outage = sleep(seconds * 1000);
    const session = await counting.client.waitForSession(counting.id, ({ cleanup }) => cleanup.done, {
      timeout: 150_000,
    });
    expect(session.recording.sha256).toBeNull();
    await expect.poll(() => leftovers(session), "access ends without the store").toEqual([]);
    // What was not stored has to outlast the gateway too.
    await gateway.kill();
    await gateway.start();
    await outage;
    line.restore();
    await counting.endedAs("recording_failed");
  });

test("the API server or the store goes away", () =>
  sideBySide({
    "the API server, briefly": () => apiServerAway("cut", 1),
    "the API server, at the end": () => endedWithApiServerAway("cut", 0),
    "the store, briefly": () => storeAway("cut", 1),
    "the store, beyond a shortened limit": () => storeAwayTooLong({ store_outage: 2 }, 0),
  }));

if (allFaults) {
  test("the API server or the store is away for long", () => {
    test.setTimeout(400_000);
    return sideBySide({
      "the API server, refusing for 30 s": () => apiServerAway("cut", 30),
      "the API server, not answering for 30 s": () => apiServerAway("stall", 30),
      "the API server, not answering at the end": () => endedWithApiServerAway("stall", 15),
      "the API server, for more than 2 min": apiServerAwayTooLong,
      "the store, refusing for 20 s": () => storeAway("cut", 20),
      "the store, not answering": () => storeAway("stall", 5),
      "the store, for 2 min": () => storeAwayTooLong({}, 120),
    });
  });
}
