import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import {
  freePort,
  lab,
  openTerminal,
  postgresDatabase,
  psql,
  signIn,
  storedVersions,
  tcpProxy,
  until,
} from "../support/index.js";
import { Counting, allFaults, sideBySide, useApp, withGateway } from "./counting.js";

const copy = useApp();

/** @typedef {import("../support/index.js").Gateway} Gateway */
/** @typedef {Record<"cut" | "stall" | "restore", () => void>} Line */
/**
 * @typedef {object} Scene
 * @property {Gateway} holder
 * @property {Gateway} other
 * @property {Counting} counting
 * @property {Line} database
 * @property {Line} holdersDatabase
 * @property {(query: string) => Promise<string>} sql reaches the database also while the replicas cannot
 */

/**
 * Two replicas on PostgreSQL, and a session whose browser is on the one that does not hold it.
 * @param {Record<string, number>} times
 * @param {(scene: Scene) => Promise<unknown>} use
 */
async function withReplicas(times, use) {
  const url = await postgresDatabase();
  const sql = (/** @type {string} */ query) => psql(url, query);
  const database = await tcpProxy(url);
  const lines = await Promise.all([tcpProxy(database.url), tcpProxy(database.url)]);
  const config = async (/** @type {number} */ replica) => {
    const port = await freePort();
    return { database: lines[replica].url, times, port, replica_url: `http://127.0.0.1:${port}` };
  };
  await withGateway(await config(0), async (owner, first) =>
    withGateway(await config(1), async (_, second) => {
      const counting = await Counting.start(owner, copy());
      const held = await sql("SELECT url FROM leases JOIN replicas ON id = replica");
      const [holder, other] = held.includes(`:${first.port}`) ? [first, second] : [second, first];
      await counting.reconnect(owner.at(other));
      await use({ holder, other, counting, database, holdersDatabase: lines[holder === first ? 0 : 1], sql });
    }),
  ).finally(() => [database, ...lines].forEach((line) => line.close()));
}

const holderKilled = () =>
  withReplicas({}, async ({ holder, other, counting }) => {
    const watcher = await openTerminal(await signIn(other, "admin"), counting.id, { watch: true });
    await watcher.waitFor(`line ${counting.shown + 2}\r\n`);
    await holder.kill();
    await counting.terminal.closed;
    await counting.reconnect();
    await counting.downloadsAgain();
    await counting.end();
  });

const holderFrozen = () =>
  withReplicas({}, async ({ holder, counting }) => {
    process.kill(Number(holder.pid), "SIGSTOP");
    await counting.terminal.closed;
    await counting.reconnect();
    process.kill(Number(holder.pid), "SIGCONT");
    await counting.goesOn(30);
    await counting.reconnect(counting.client.at(holder));
    await counting.downloadsAgain();
    await counting.end();
  });

const holderCutOff = () =>
  withReplicas({}, async ({ counting, holdersDatabase }) => {
    holdersDatabase.cut();
    await counting.terminal.closed;
    await counting.reconnect();
    // Long enough for the old holder to take the supervisor, which ignores it, for lost.
    await counting.goesOn(250);
    holdersDatabase.restore();
    await counting.goesOn(50);
    await counting.downloadsAgain();
    await counting.end();
  });

/** @param {"cut" | "stall"} how */
const databaseAway = (how, lines = 10) =>
  withReplicas({}, async ({ counting, database, sql }) => {
    const epoch = await sql("SELECT epoch FROM leases");
    database[how]();
    await counting.terminal.waitForMessage(({ checkpoint }) => checkpoint?.failing_until);
    await counting.goesOn(lines);
    database.restore();
    // Until the holder has renewed its lease, the other replica may take the session over, which closes the socket.
    const alive = () => sql(`SELECT COUNT(*) FROM replicas WHERE alive_until > ${Date.now() + 3000}`);
    await until("both replicas' heartbeats", async () => (await alive()) === "2");
    if ((await sql("SELECT epoch FROM leases")) !== epoch) {
      await counting.terminal.closed;
      await counting.reconnect();
    }
    await counting.storesAgain();
    await counting.end({ downloadMayBreak: true });
  });

const databaseAwayTooLong = () =>
  withReplicas({ store_outage: 10 }, async ({ counting, database }) => {
    database.cut();
    expect(await counting.terminal.waitForMessage("ended")).toMatchObject({ reason: "recording_failed" });
    await sleep(10_000);
    database.restore();
    await counting.endedAs("recording_failed");
  });

/** As after a failover that has left a standby in the primary's place. */
async function databaseReadOnly() {
  const url = await postgresDatabase();
  const name = new URL(url).pathname.slice(1);
  const setReadOnly = async (/** @type {boolean} */ readOnly) => {
    await psql(lab.postgres, `ALTER DATABASE ${name} SET default_transaction_read_only = ${readOnly}`);
    // Only new connections get the setting.
    await psql(lab.postgres, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${name}'`);
  };
  await withGateway({ database: url }, async (owner) => {
    const counting = await Counting.start(owner, copy());
    await setReadOnly(true);
    await counting.terminal.waitForMessage(({ checkpoint }) => checkpoint?.failing_until);
    // Time for several more tries of the checkpoint.
    await counting.goesOn(30);
    await setReadOnly(false);
    await counting.storesAgain();
    // A download stops when its progress cannot be recorded.
    await counting.downloadsAgain();
    await counting.end();
    // The log's proof is added to the bundle later, as a second version.
    const keys = (await storedVersions(counting.id))
      .map(({ key }) => key)
      .filter((key) => key !== "record.sigstore.json");
    expect(keys).toContain("session.cast");
    expect(keys, "each object is uploaded once").toEqual([...new Set(keys)]);
  });
}

test("another replica takes over and fences the old holder off, and the database may go away", () =>
  sideBySide({
    "the holder is killed": holderKilled,
    "the holder is frozen": holderFrozen,
    "the holder alone loses the database": holderCutOff,
    "the database is away briefly": () => databaseAway("cut"),
    "the database is read-only": databaseReadOnly,
  }));

if (allFaults) {
  test("the database is away for long", () =>
    sideBySide({
      "refusing for 20 s": () => databaseAway("cut", 200),
      "not answering": () => databaseAway("stall"),
      "beyond the limit": databaseAwayTooLong,
    }));
}
