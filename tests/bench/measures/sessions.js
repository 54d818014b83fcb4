// Many sessions on one gateway: quiet ones for its memory, and a crowd that types and prints.
import { setTimeout as sleep } from "node:timers/promises";
import { signIn } from "../../support/index.js";
import { residentMegabytes } from "../bench.js";
import { quantile } from "../report.js";
import { PROMPT, openShell } from "../shell.js";

/** One node on a small machine starts pods no faster for being given more at once. */
const STARTS_AT_ONCE = 5;
const KEY_PAUSE_MS = 150;
const LINES_PER_COMMAND = 200;
const FIRST_LINE = 1_000_000;

/** At the 50m that a copy asks for by default, a small node has no room for 100. */
const SMALL_REQUESTS = { debug: { copy: { cpu_request: "5m" } } };

/** Opens sessions, each as an account of its own, and ends them all together with the measure. */
export async function openMany(bench, gateway, count) {
  const open = [];
  bench.defer(() => Promise.all(open.map(end)));
  let next = 0;
  const starter = async () => {
    while (next < count) {
      const client = await signIn(gateway, `load-${++next}`);
      const { id } = await client.createSession({ ...bench.app.target, hold: true });
      const session = { client, id };
      open.push(session);
      session.shell = await openShell(client, id);
    }
  };
  await Promise.all(Array.from({ length: STARTS_AT_ONCE }, starter));
  return open;
}

async function end({ client, id }) {
  await client.post(`sessions/${id}/end`);
  return client.settled(id, { timeout: 300_000, interval: 2000 });
}

export async function memory(bench) {
  const count = bench.size(20, 2);
  const gateway = await bench.freshGateway();
  const owner = await signIn(gateway, "owner");
  for (const path of ["/", "queue", "apps"]) await owner.get(path);
  const idle = residentMegabytes(gateway);
  // The first session also pages in the code that all of them share.
  await bench.shell(owner);
  const first = residentMegabytes(gateway);
  await openMany(bench, gateway, count);
  const each = (residentMegabytes(gateway) - first) / count;
  return [
    { measure: "Gateway memory, idle", unit: "MB", tower: [idle], target: { atMost: 50 } },
    { measure: "More for the first session", unit: "MB", tower: [first - idle] },
    { measure: `More for each of ${count} further quiet sessions`, unit: "MB", tower: [each], target: { atMost: 1 } },
  ];
}

export async function crowd(bench) {
  const [count, commands] = bench.size([100, 8], [4, 2]);
  const gateway = await bench.freshGateway(SMALL_REQUESTS);
  const sessions = await openMany(bench, gateway, count);

  const work = async ({ shell }, index) => {
    const delays = [];
    // Spread out, so that they don't all print in the same moment.
    await sleep((index / count) * 20 * KEY_PAUSE_MS);
    for (let command = 0; command < commands; command++) {
      const first = FIRST_LINE + command * LINES_PER_COMMAND;
      delays.push(...(await shell.echoes(`seq ${first} ${first + LINES_PER_COMMAND - 1}`, KEY_PAUSE_MS)));
      await shell.time("\r", PROMPT);
    }
    return delays;
  };
  const delays = (await Promise.all(sessions.map(work))).flat();
  const peak = residentMegabytes(gateway, "VmHWM");

  const wanted = Array.from({ length: commands * LINES_PER_COMMAND }, (_, line) => FIRST_LINE + line).join();
  const isWhole = async (session) => {
    const { recording, end_reason } = await end(session);
    const { output } = await session.client.recording(session.id);
    return recording.complete && end_reason === "ended_by_person" && output.match(/^\d{7}$/gm)?.join() === wanted;
  };
  const damaged = (await Promise.all(sessions.map(isWhole))).filter((whole) => !whole).length;
  const among = `${count} sessions typing and printing`;
  return [
    { measure: `${among}: echo, median`, unit: "ms", tower: delays },
    { measure: `${among}: echo, p99`, unit: "ms", tower: [quantile(delays, 0.99)] },
    { measure: `${among}: gateway's peak memory`, unit: "MB", tower: [peak] },
    { measure: `${among}: not whole`, unit: "recordings", tower: [damaged], target: { atMost: 0 } },
  ];
}
