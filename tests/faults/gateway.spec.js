import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { leftovers, makeApp, postgresDatabase, until } from "../support/index.js";
import { Counting, allFaults, sideBySide, useApp, withGateway } from "./counting.js";

const copy = useApp();
const seed = process.env.TOWER_FAULTS_SEED ?? "tower";

/**
 * A pause of less than `millis` that the seed decides. Short ones are likelier, since steps crowd at the beginning.
 * @type {(name: string, millis: number) => Promise<void>}
 */
function randomMoment(name, millis) {
  const fraction = createHash("sha256").update(`${seed} ${name}`).digest().readUInt16BE() / 2 ** 16;
  return sleep(fraction ** 2 * millis);
}

/**
 * Kills the gateway once while the session starts, twice while it runs, and once while it ends.
 * @type {(name: string, config: Record<string, any>, fields: Record<string, any>) => Promise<void>}
 */
const killedThroughout = (name, config, fields) =>
  withGateway(config, async (owner, gateway) => {
    /** @type {(phase: string, millis: number) => Promise<void>} */
    const crash = async (phase, millis) => {
      await randomMoment(`${name} ${phase}`, millis);
      await gateway.kill();
      await gateway.start();
    };
    const { id } = await owner.createSession(fields);
    await crash("starting", 1500);
    const counting = await Counting.in(owner, id);
    for (const phase of ["running", "resumed"]) {
      await crash(phase, 1500);
      await counting.reconnect();
    }
    await owner.act(id, "end");
    await crash("ending", 400);
    await counting.endedAs("ended_by_person");
  });

/** @type {(name: string, config: Record<string, any>) => Promise<void>} */
async function killedThroughoutLive(name, config) {
  const app = await makeApp({ replicas: 2 });
  await killedThroughout(name, config, { ...app.target, mode: "live" }).finally(app.remove);
}

const deployed = () =>
  withGateway({}, async (owner, gateway) => {
    const counting = await Counting.start(owner, copy());
    await gateway.restart();
    await counting.terminal.closed;
    await counting.reconnect();
    await counting.end();
  });

test("a session outlives its gateway", () =>
  sideBySide({
    "kill -9, with a copy": () => killedThroughout("copy", {}, copy()),
    "kill -9, live": () => killedThroughoutLive("live", {}),
    "a deploy": deployed,
  }));

if (allFaults) {
  for (const round of [1, 2, 3]) {
    test(`kill -9 at random moments, round ${round}`, () =>
      sideBySide({
        "SQLite, with a copy": () => killedThroughout(`copy ${round}`, {}, copy()),
        "SQLite, live": () => killedThroughoutLive(`live ${round}`, {}),
        PostgreSQL: async () => killedThroughout(`postgres ${round}`, { database: await postgresDatabase() }, copy()),
      }));
  }

  test("kill -9 before the request has been answered leaves nothing half started", () =>
    withGateway({ times: { disconnect: 2, approval_expiry: 2 } }, async (owner, gateway) => {
      for (let round = 0; round < 8; round++) {
        const request = owner.tryCreateSession(copy()).catch(() => undefined);
        await randomMoment(`request ${round}`, 300);
        await gateway.kill();
        await request;
        await gateway.start();
        /** @type {{id: string}[]} */
        const sessions = (await owner.get("sessions")).body.sessions;
        for (const { id } of sessions) {
          const session = await owner.waitForSession(
            id,
            ({ state, cleanup, started_at, recording }) =>
              state === "ended" && cleanup.done && (!started_at || recording.complete),
          );
          expect(["disconnected", "expired", "failed_to_start"]).toContain(session.end_reason);
          await expect.poll(() => leftovers(session)).toEqual([]);
        }
      }
    }));

  test("a gateway that stays away loses the shell, and marks the recording incomplete", async () => {
    test.setTimeout(400_000);
    const app = await makeApp({ replicas: 2 });
    await withGateway({}, async (owner, gateway) => {
      const counting = await Counting.start(owner, { ...app.target, mode: "live" });
      const session = await owner.session(counting.id);
      await gateway.kill();
      const shellRuns = async () => (await leftovers(session)).some((name) => name.startsWith("Pod/"));
      await until("the supervisor to give up", async () => !(await shellRuns()), { timeout: 180_000, interval: 2000 });
      await gateway.start();
      const { recording } = await counting.endedAs("supervisor_lost", { mayBeIncomplete: true });
      expect(recording.complete).toBe(false);
    }).finally(app.remove);
  });
}
