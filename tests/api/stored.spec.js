// What a release stored opens whole in this one. Each file in stored/ is `sqlite3 tower.db .dump`, and never changes.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { run, signIn, startGateway, tower } from "../support/index.js";

const folder = join(import.meta.dirname, "stored");

for (const dump of readdirSync(folder)) {
  test(`the database ${dump} opens with its sessions and an unbroken audit log`, async () => {
    const gateway = await startGateway({ evidence: { log: null } }, { start: false });
    const database = join(gateway.dir, "tower.db");
    await run("sqlite3", [database], { input: readFileSync(join(folder, dump), "utf8") });
    const bodies = async (table, order) => {
      const rows = await run("sqlite3", [database, `SELECT body FROM ${table} ORDER BY ${order}`]);
      return rows.trim().split("\n").map(JSON.parse);
    };
    const [sessions, entries] = [await bodies("sessions", "created_at DESC"), await bodies("audit", "seq")];

    await gateway.start();
    const admin = await signIn(gateway, "admin");
    expect((await admin.get("sessions")).body.sessions).toMatchObject(
      sessions.map((stored) => ({ ...stored, format: 2 })),
    );
    expect((await admin.get("audit")).body.entries.slice(0, entries.length)).toEqual(entries);
    await gateway.stop();
    expect(await tower(["verify", "--audit", "--config", gateway.configFile])).toMatchObject({ code: 0 });
  });
}
