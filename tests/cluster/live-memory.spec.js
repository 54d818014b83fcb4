// What a greedy live shell does to the app, with which it shares the pod's memory limit.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { kubectl, until } from "../support/index.js";
import { getPod, shell, stage } from "./modes/stage.js";

const GREEDY = "dd if=/dev/zero of=/dev/null bs=400M count=1";

const make = stage();
let gateway;

test.beforeAll(async () => {
  gateway = await make.gateway();
});

/** A live session beside an app that has a limit of 256 MiB, and whose one process holds `mebibytes` of that. */
async function besideApp(mebibytes) {
  // It fills its buffer, and then waits for good to write it.
  const command = ["sh", "-c", `mkfifo /tmp/pipe; exec dd if=/dev/zero bs=${mebibytes}M 1<> /tmp/pipe`];
  const resources = { requests: { memory: "128Mi" }, limits: { memory: "256Mi" } };
  const app = await make.app({ container: { command, resources } });
  const status = () => kubectl("dev", ["exec", "-n", app.namespace, app.pod, "--", "cat", "/proc/1/status"]);
  const held = async () => Math.round(/RssAnon:\s+(\d+)/.exec(await status())[1] / 1024);
  await until("the app to hold its memory", async () => (await held()) >= mebibytes - 2);
  const session = await shell(gateway, { ...app.target, mode: "live" });
  return { session, held, container: async () => (await getPod(app, app.pod)).status.containerStatuses[0] };
}

test("a greedy live command is killed at a quarter of the pod's memory, and an app that holds most of it lives", async () => {
  const { session, held, container } = await besideApp(150);
  expect(session.told).toContain("more than 64 MiB");
  // The supervisor checks less often while the shell waits at its prompt, and must wake in time.
  await sleep(2500);
  expect(await session.run(GREEDY)).toMatch(
    /Tower killed dd \(process \d+\): the session used 64 MiB, its share of the pod's memory\./,
  );
  expect(await session.run("dd if=/dev/zero bs=40M count=1 2> /dev/null | wc -c")).toBe(String(40 << 20));

  expect(await held()).toBeGreaterThan(145);
  expect(await container()).toMatchObject({ restartCount: 0, state: { running: {} } });
  expect(await session.end()).toMatchObject({ end_reason: "ended_by_person", recording: { complete: true } });
});

test("an app that is near the limit is killed by the kernel before that, as the request warns", async () => {
  const { session, container } = await besideApp(225);
  expect(session.told).toContain("run it out of memory");
  session.terminal.type(`${GREEDY}\r`);
  await expect.poll(container).toMatchObject({ restartCount: 1, lastState: { terminated: { exitCode: 137 } } });
  await session.end();
});
