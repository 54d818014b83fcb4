// A search of commands with many stored, beside the same with a hundredth of them, on both databases.
import { copyRecordedSession, lab, postgresDatabase, psql, signIn } from "../../support/index.js";
import { timed } from "../bench.js";

const COMMANDS_PER_SESSION = 50;
/** In so many sessions of either size, so that both give the same answer. */
const RARE_SESSIONS = 5;
/** Each copy has its own number for `xnumberx`, so that the words grow with the sessions, as real names do. */
const LINES = [
  "curl -s http://localhost:8080/orders/xnumberx",
  "psql -h db -c 'select * from orders where id = xnumberx'",
  "grep -i timeout /pod-volumes/logs/api-xnumberx.log",
  "dig +short cache.shop.svc.cluster.local",
  "ls -l /proc/1/fd",
];
const SEARCHES = [
  ["a rare word", "admin", "quarantine", RARE_SESSIONS, { ratioAtMost: 3 }],
  ["a rare word, as an owner", "owner", "quarantine", RARE_SESSIONS, { ratioAtMost: 3 }],
  ["a word in every session", "owner", "psql", 50],
];

export async function search(bench) {
  const many = bench.size(100_000, 6000);
  const stored = `${(many * COMMANDS_PER_SESSION).toLocaleString("en")} commands in ${many.toLocaleString("en")} sessions`;
  const rows = [];
  for (const database of ["SQLite", "PostgreSQL"]) {
    const stores = [await stocked(bench, database, many), await stocked(bench, database, many / 100)];
    for (const [name, account, word, expected, target] of SEARCHES) {
      const read = (clients) => () =>
        timed(async () => {
          const { status, body, text } = await clients[account].get(`sessions?command=${word}`);
          if (Object.keys(body.hits ?? {}).length !== expected) throw new Error(`${status}: ${text.slice(0, 200)}`);
        });
      const [tower, samples] = await bench.alternate(bench.size(target ? 60 : 15, 5), ...stores.map(read));
      const measure = `Search for ${name}, ${stored}, ${database}`;
      rows.push({ measure, unit: "ms", tower, peer: { name: "with a hundredth", samples }, target });
    }
  }
  return rows;
}

/** A gateway with one real session and its copies. Each line is an argument of the builtin `:`, so no program runs. */
async function stocked(bench, kind, count) {
  const database = kind === "PostgreSQL" ? await postgresDatabase() : undefined;
  if (database) bench.defer(() => psql(lab.postgres, `DROP DATABASE ${new URL(database).pathname.slice(1)} (FORCE)`));
  const gateway = await bench.freshGateway({ database });
  const [owner, admin] = [await signIn(gateway, "owner"), await signIn(gateway, "admin")];
  const { id, shell } = await bench.shell(owner);
  for (let n = 1; n < COMMANDS_PER_SESSION; n++) await shell.run(`: ${LINES[n % LINES.length]} ${n}`);
  await shell.run(": redis-cli del xrarex");
  await owner.end(id);
  const { events } = (await owner.get(`sessions/${id}/commands`)).body;
  const reported = events.filter(({ type }) => type === "command").length;
  if (reported !== COMMANDS_PER_SESSION) throw new Error(`the debug image reported ${reported} commands`);

  await gateway.stop();
  await copyRecordedSession(gateway, id, count - 1, {
    xnumberx: "CAST(n * 7919 AS TEXT)",
    xrarex: `CASE WHEN n % ${count / RARE_SESSIONS} = 1 THEN 'quarantine' ELSE 'queue' || n END`,
  });
  await gateway.start();
  return { owner, admin };
}
