// Measures Tower beside its peers, in the lab. `cargo xtask bench` builds the release and calls this.
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus, loadavg, release, totalmem } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { root, towerBinary } from "../support/index.js";
import { Bench } from "./bench.js";
import { download } from "./measures/download.js";
import { growth } from "./measures/growth.js";
import { history } from "./measures/history.js";
import { home } from "./measures/home.js";
import { interrupt } from "./measures/interrupt.js";
import { hash, player, playerGrowth } from "./measures/player.js";
import { scale } from "./measures/scale.js";
import { search } from "./measures/search.js";
import { crowd, memory } from "./measures/sessions.js";
import { cli, start } from "./measures/start.js";
import { tabs } from "./measures/tabs.js";
import { echo, flood, output, randomOutput } from "./measures/terminal.js";
import { judge, table } from "./report.js";

/** Those that leave the cluster busy for a while come last. */
const MEASURES = {
  home,
  history,
  search,
  start,
  cli,
  echo,
  flood,
  output,
  "random-output": randomOutput,
  download,
  interrupt,
  growth,
  player,
  hash,
  "player-growth": playerGrowth,
  tabs,
  scale,
  memory,
  crowd,
};

const USAGE = `Usage: cargo xtask bench [--quick] [MEASURE...]
  MEASURE  ${Object.keys(MEASURES).join(", ")}; all of them by default
  --quick  small sizes and few rounds: shows that a measure runs, and its figures mean nothing`;

const options = { quick: { type: "boolean", default: false }, help: { type: "boolean" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true, strict: false });
const unknown = [
  ...Object.keys(values).filter((flag) => !Object.hasOwn(options, flag)),
  ...positionals.filter((name) => !Object.hasOwn(MEASURES, name)),
];
if (values.help || unknown.length > 0) {
  console.error(unknown.map((name) => `error: there is no "${name}"\n`).join("") + USAGE);
  process.exit(values.help ? 0 : 2);
}

const machine = {
  cpu: cpus()[0].model,
  cores: cpus().length,
  memory_gb: Math.round(totalmem() / 1e9),
  kernel: release(),
  load_before: loadavg()[0],
};
const results = { version: 1, at: new Date(), quick: values.quick, binary: towerBinary, machine, rows: [], failed: {} };
const bench = await Bench.start(values.quick);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => bench.stop().finally(() => process.exit(130)));

for (const name of positionals.length > 0 ? positionals : Object.keys(MEASURES)) {
  const began = Date.now();
  console.error(`Measuring ${name}`);
  try {
    results.rows.push(...(await MEASURES[name](bench)).map((row) => ({ name, ...judge(row) })));
  } catch (error) {
    console.error(error);
    results.failed[name] = error.message;
  }
  await bench.tidy();
  console.error(`  took ${Math.round((Date.now() - began) / 1000)} s`);
}
await bench.stop();

mkdirSync(join(root, "target"), { recursive: true });
writeFileSync(join(root, "target/bench.json"), `${JSON.stringify(results, null, 2)}\n`);
console.log(`${table(results.rows)}\n\nEach figure is a median, with its quartiles. All samples: target/bench.json`);
if (values.quick) console.log("This was a quick run: the sizes are not those that the targets are set for.");
// A missed target is a result. A measure that could not finish is a failure.
for (const name of Object.keys(results.failed)) console.error(`error: ${name} did not finish`);
process.exit(Object.keys(results.failed).length > 0 ? 1 : 0);
