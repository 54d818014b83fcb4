// The terminal's latency and rate, beside a direct attach.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { quantile } from "../report.js";
import { PROMPT, attachDirectly } from "../shell.js";

const DIRECT = "direct attach";
const KEY_PAUSE_MS = 5;
const COMMENT = `#${"x".repeat(49)}`;

/** Types lines that do nothing, and gives each key's echo. */
export async function typeLines(shell, lines) {
  const delays = [];
  for (let line = 0; line < lines; line++) {
    delays.push(...(await shell.echoes(COMMENT, KEY_PAUSE_MS)));
    await shell.time("\r", PROMPT);
  }
  return delays;
}

/** Both shells, after their first keys, which are slower. */
async function warmShells(bench) {
  const [{ shell }, direct] = await Promise.all([bench.shell(), attachDirectly(bench)]);
  for (const one of [shell, direct]) await typeLines(one, 1);
  return [shell, direct];
}

/** Over all keys of all rounds: a round's own 99th percentile would be little more than its slowest key. */
function p99(measure, [tower, direct]) {
  const peer = { name: DIRECT, samples: [quantile(direct, 0.99)] };
  return { measure, unit: "ms", tower: [quantile(tower, 0.99)], peer, target: { ratioAtMost: 2 } };
}

export async function echo(bench) {
  const shells = await warmShells(bench);
  // Key by key, so that a busy moment on the machine falls on both, and for over a minute, which has each periodic job.
  const typeKey = (shell) => async (round) => {
    const [delay] = await shell.echoes(COMMENT[round % COMMENT.length], KEY_PAUSE_MS);
    if ((round + 1) % COMMENT.length === 0) await shell.time("\r", PROMPT);
    return delay;
  };
  const [tower, samples] = await bench.alternate(bench.size(100, 1) * COMMENT.length, ...shells.map(typeKey));
  const peer = { name: DIRECT, samples };
  return [
    { measure: "Keystroke echo, median", unit: "ms", tower, peer, target: { ratioAtMost: 2 } },
    p99("Keystroke echo, p99", [tower, samples]),
  ];
}

export async function flood(bench) {
  const shells = await warmShells(bench);
  const flooder = new Worker(new URL("../flooder.js", import.meta.url), {
    workerData: { url: bench.gateway.url, target: bench.app.target },
  });
  const failed = once(flooder, "exit").then(() => Promise.reject(new Error("the flood's thread ended")));
  const tell = async (order) => {
    flooder.postMessage(order);
    return (await Promise.race([once(flooder, "message"), failed]))[0];
  };
  bench.defer(() => tell("end").finally(() => flooder.terminate()));

  const rates = [];
  const underFlood = (shell) => async () => {
    await tell("start");
    const delays = await typeLines(shell, 2);
    rates.push(await tell("stop"));
    return delays;
  };
  const samples = await bench.alternate(bench.size(10, 1), ...shells.map(underFlood));
  return [
    p99("Keystroke echo while another session floods, p99", samples),
    { measure: "The rate of that flood", unit: "MB/s", tower: rates },
  ];
}

/** The rate at which `source`'s output arrives, on both sides. */
async function outputRow(bench, what, source, prepare = ":") {
  const megabytes = bench.size(50, 2);
  const shells = await warmShells(bench);
  for (const shell of shells) await shell.run(prepare);
  const rate = (shell) => async () => {
    const before = shell.bytes;
    // With `cat` the terminal is written to in blocks, not a line at a time.
    const milliseconds = await shell.run(`${source} | head -c ${megabytes * 1e6} | cat`);
    const received = (shell.bytes - before) / 1e6;
    if (received < megabytes) throw new Error(`only ${received} of ${megabytes} MB arrived`);
    return received / (milliseconds / 1000);
  };
  // Four rounds are as many as one recording has room for.
  const [tower, samples] = await bench.alternate(bench.size(4, 1), ...shells.map(rate));
  return { measure: `${megabytes} MB of ${what}, to the client`, unit: "MB/s", tower, peer: { name: DIRECT, samples } };
}

export async function output(bench) {
  const row = await outputRow(bench, "output", `yes ${"0123456789".repeat(8)}`);
  return [{ ...row, target: { ratioAtLeast: 2 } }];
}

/** The lines of `output` compress better than any real ones, and these worse. */
export async function randomOutput(bench) {
  const prepare = "head -c 1000000 /dev/urandom | base64 > /dev/shm/random";
  return [await outputRow(bench, "output that does not compress", "while cat /dev/shm/random; do :; done", prepare)];
}
