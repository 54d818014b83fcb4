// The queue and the history with many sessions stored, beside the same with few.
import { join } from "node:path";
import { makeApp, run, signIn } from "../../support/index.js";
import { timed } from "../bench.js";

const FEW = 1000;
/** Each gives a full page from either database, so that both do the same work but for the search. */
const READS = [
  ["Queue", "owner", "queue"],
  ["History, an owner's first page", "owner", "sessions"],
  ["History, an admin's first page", "admin", "sessions"],
  ["History by app and tier", "owner", "sessions?app=app-2&tier=flight"],
  ["History by person", "admin", "sessions?person=load-3"],
];

export async function history(bench) {
  const many = bench.size(100_000, 2000);
  const app = await makeApp({ cluster: "prod" });
  bench.defer(app.remove);
  const stores = [await stocked(bench, app, many), await stocked(bench, app, FEW)];
  const rows = [];
  for (const [name, account, path] of READS) {
    const read = (clients) => () =>
      timed(async () => {
        const { status, body, text } = await clients[account].get(path);
        const full = path === "queue" ? body.waiting?.length === 1 : body.sessions?.length === 50;
        if (!full) throw new Error(`${path} answered ${status}: ${text.slice(0, 200)}`);
      });
    const [tower, samples] = await bench.alternate(bench.size(60, 5), ...stores.map(read));
    const measure = `${name}, ${many.toLocaleString("en")} sessions stored`;
    rows.push({ measure, unit: "ms", tower, peer: { name: "with 1,000", samples }, target: { ratioAtMost: 2 } });
  }
  return rows;
}

/** A gateway with one open request, and a withdrawn one that is copied over a year, ten apps and seven people. */
async function stocked(bench, app, count) {
  const gateway = await bench.freshGateway();
  const [owner, admin] = [await signIn(gateway, "owner"), await signIn(gateway, "admin")];
  const { id } = await owner.createSession(app.target);
  await owner.act(id, "end");
  await owner.createSession(app.target);
  await gateway.stop();

  const input = `
    PRAGMA cache_size = -200000;
    CREATE TEMP TABLE copies AS
      WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count - 2})
      SELECT sessions.* FROM sessions, numbers WHERE id = '${id}';
    UPDATE copies SET
      id = printf('%012d', rowid),
      created_at = created_at - (${count} - rowid) * ${Math.floor((365 * 86_400_000) / count)},
      app = 'app-' || (rowid % 10),
      team = iif(rowid % 2, 'platform-team', team),
      requester_name = 'load-' || (rowid % 7),
      requester_key = requester_key || (rowid % 7),
      requester_email = (rowid % 7) || requester_email;
    UPDATE copies SET body = json_set(body, '$.id', id, '$.app', app, '$.team', team,
      '$.requested_at', strftime('%Y-%m-%dT%H:%M:%fZ', created_at / 1000.0, 'unixepoch'),
      '$.requester.name', requester_name, '$.requester.email', requester_email,
      '$.requester.subject', substr(requester_key, instr(requester_key, '#') + 1));
    INSERT INTO sessions SELECT * FROM copies;`;
  await run("sqlite3", ["-bail", join(gateway.dir, "tower.db")], { input });
  await gateway.start();
  return { owner, admin };
}
