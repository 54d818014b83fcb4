import { join } from "node:path";
import { lab } from "./lab.js";
import { run } from "./process.js";
import { uniqueName } from "./scratch.js";

/** @type {(url: string, sql: string) => Promise<string>} */
export const psql = async (url, sql) => (await run("psql", [url, "--no-psqlrc", "-qAt", "--command", sql])).trim();

/**
 * Runs SQL in a gateway's SQLite database, also while the gateway runs.
 * @type {(gateway: {dir: string}, sql: string) => Promise<string>}
 */
export const sqlite = async ({ dir }, sql) =>
  (await run("sqlite3", ["-cmd", ".timeout 60000", join(dir, "tower.db"), sql])).trim();

/** Makes an empty database on the lab's PostgreSQL, and gives its URL. It lasts as long as the lab. */
export async function postgresDatabase() {
  const name = uniqueName("test_");
  await psql(lab.postgres, `CREATE DATABASE ${name}`);
  return Object.assign(new URL(lab.postgres), { pathname: name }).href;
}
