import { expect, test } from "@playwright/test";
import { kubectl, makeApp, until } from "../support/index.js";
import { Counting, allFaults, sideBySide, useApp, withGateway } from "./counting.js";

const copy = useApp();

/** @type {(fields: Record<string, any>, ...flags: string[]) => Promise<void>} */
const podDeleted = (fields, ...flags) =>
  withGateway({}, async (owner) => {
    const counting = await Counting.start(owner, fields);
    const { debug, namespace } = await owner.session(counting.id);
    await kubectl("dev", ["delete", "pod", debug.pod, "-n", namespace, "--wait=false", ...flags]);
    expect(await counting.terminal.waitForMessage("ended")).toMatchObject({ reason: "pod_gone" });
    await counting.endedAs("pod_gone", { mayBeIncomplete: true });
  });

const grantDeleted = () =>
  withGateway({}, async (owner) => {
    const counting = await Counting.start(owner, copy());
    await kubectl("dev", ["delete", "rolebinding", `tower-breakglass-${counting.id}`, "-n", copy().namespace]);
    expect(await counting.terminal.waitForMessage("ended")).toMatchObject({ reason: "grant_gone" });
    await counting.endedAs("grant_gone");
  });

/** @param {(fields: Record<string, any>) => Promise<void>} fault */
async function live(fault) {
  const app = await makeApp({ replicas: 2 });
  await fault({ ...app.target, mode: "live" }).finally(app.remove);
}

/**
 * With process access the supervisor is not the first process of its namespace, so the shell can signal it.
 * @param {string} signal
 */
const supervisorSignalled = (signal) =>
  live((fields) =>
    withGateway({ times: { stop_timeout: 3 } }, async (owner) => {
      const counting = await Counting.start(owner, { ...fields, process_access: true });
      await counting.interrupt();
      counting.terminal.type(`kill -${signal} $PPID\r`);
      const { recording } = await counting.endedAs("supervisor_lost", { mayBeIncomplete: true });
      expect(recording.complete).toBe(signal === "TERM");
    }),
  );

const endedWhileBrowserLags = () =>
  withGateway({}, async (owner) => {
    const counting = await Counting.start(owner, copy(), { fast: true });
    const { terminal } = counting;
    terminal.acknowledges = false;
    const before = terminal.bytes;
    await until("the window to fill", () => terminal.bytes > before + 200_000);
    terminal.socket.pause();
    await owner.act(counting.id, "end");
    await counting.endedAs("ended_by_person");
    terminal.socket.terminate();
  });

const browserStopsReading = () =>
  withGateway({ times: { disconnect: 10 } }, async (owner) => {
    const counting = await Counting.start(owner, copy());
    counting.terminal.socket.pause();
    await counting.endedAs("disconnected");
    counting.terminal.socket.terminate();
  });

test("a part of the session is lost", () =>
  sideBySide({
    "the copy is deleted": () => podDeleted(copy()),
    "the grant is deleted": grantDeleted,
    "the supervisor is suspended": () => supervisorSignalled("STOP"),
    "the browser stops reading, and the session is ended": endedWhileBrowserLags,
  }));

if (allFaults) {
  test("a part of the session is lost, in other ways", () =>
    sideBySide({
      "the app's pod is deleted by force": () => live((fields) => podDeleted(fields, "--grace-period=0", "--force")),
      "the supervisor is killed": () => supervisorSignalled("KILL"),
      "the supervisor is told to terminate": () => supervisorSignalled("TERM"),
      "the browser stops reading for good": browserStopsReading,
    }));
}
