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

/** @typedef {{starting: number, running: number, ending: number}} Kills how often, in each part of a session */
const FOUR_KILLS = { starting: 1, running: 2, ending: 1 };
const TWELVE_KILLS = { starting: 3, running: 6, ending: 3 };

/**
 * Kills the gateway while a session starts, while it runs and while it ends.
 * @type {(name: string, kills: Kills, fields: Record<string, any>, config?: Record<string, any>) => Promise<void>}
 */
const killedThroughout = (name, kills, fields, config = {}) =>
  withGateway(config, async (owner, gateway) => {
    /** @type {(phase: keyof Kills, millis: number, afterEach?: () => Promise<void>) => Promise<void>} */
    const crash = async (phase, millis, afterEach) => {
      for (let kill = 1; kill <= kills[phase]; kill++) {
        await randomMoment(`${name} ${phase} ${kill}`, millis);
        await gateway.kill();
        await gateway.start();
        await afterEach?.();
      }
    };
    const { id } = await owner.createSession({ ...fields, download: true });
    await crash("starting", 1500);
    const counting = await Counting.in(owner, id);
    await crash("running", 1500, async () => {
      await counting.reconnect();
      await counting.downloadsAgain();
    });
    await owner.act(id, "end");
    await crash("ending", 400);
    await counting.endedAs("ended_by_person");
  });

/** @type {(name: string, kills: Kills) => Promise<void>} */
async function killedThroughoutLive(name, kills) {
  const app = await makeApp({ replicas: 2 });
  await killedThroughout(name, kills, { ...app.target, mode: "live" }).finally(app.remove);
}

const deployed = () =>
  withGateway({}, async (owner, gateway) => {
    const counting = await Counting.start(owner, copy());
    await gateway.restart();
    await counting.terminal.closed;
    await counting.reconnect();
    await counting.downloadsAgain();
    await counting.end();
  });

/** Nothing is left half started. */
const killedBeforeTheAnswer = () =>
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
  });

/** The shell is lost, and the recording is marked incomplete. */
async function staysAway() {
  const app = await makeApp({ replicas: 2 });
  await withGateway({}, async (owner, gateway) => {
    const counting = await Counting.start(owner, { ...app.target, mode: "live" });
    const session = await owner.session(counting.id);
    // What no checkpoint has stored is lost with the supervisor, and there has to be something to judge.
    const counted = Date.now();
    const isStored = (/** @type {any} */ { checkpoint }) => Date.parse(checkpoint?.stored_at) > counted;
    await until("a checkpoint", () => counting.terminal.messages.some(isStored));
    await gateway.kill();
    const shellRuns = async () => (await leftovers(session)).some((name) => name.startsWith("Pod/"));
    await until("the supervisor to give up", async () => !(await shellRuns()), { timeout: 180_000, interval: 2000 });
    await gateway.start();
    const { recording } = await counting.endedAs("supervisor_lost", { mayBeIncomplete: true });
    expect(recording.complete).toBe(false);
  }).finally(app.remove);
}

test("a session outlives its gateway", () =>
  sideBySide({
    "kill -9, with a copy": () => killedThroughout("copy", FOUR_KILLS, copy()),
    "kill -9, live": () => killedThroughoutLive("live", FOUR_KILLS),
    "a deploy": deployed,
  }));

/**
 * Two lanes, each with so many sessions one after the other.
 * @type {(name: string, sessions: number, session: (name: string) => Promise<void>) => Record<string, () => Promise<void>>}
 */
function twoLanes(name, sessions, session) {
  const lane = (/** @type {number} */ first) => async () => {
    for (let number = first; number <= 2 * sessions; number += 2) {
      await test.step(`session ${number}`, () => session(`${name} ${number}`));
    }
  };
  return { [`${name}, odd sessions`]: lane(1), [`${name}, even sessions`]: lane(2) };
}

if (allFaults) {
  // 14 sessions with 12 kills and 6 with 4 make 192, and the test above has 8. On PostgreSQL each kill costs the wait
  // for a lease, so those sessions have fewer.
  test("kill -9 at random moments, 200 times in all", () => {
    test.setTimeout(900_000);
    return sideBySide({
      ...twoLanes("SQLite, with a copy", 4, (name) => killedThroughout(name, TWELVE_KILLS, copy())),
      ...twoLanes("SQLite, live", 3, (name) => killedThroughoutLive(name, TWELVE_KILLS)),
      ...twoLanes("PostgreSQL", 3, async (name) =>
        killedThroughout(name, FOUR_KILLS, copy(), { database: await postgresDatabase() }),
      ),
      "before the request has been answered": killedBeforeTheAnswer,
      "and the gateway stays away": staysAway,
    });
  });
}
