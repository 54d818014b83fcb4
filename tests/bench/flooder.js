// A session that prints as fast as it can. It is read in its own thread, away from the keys that are being timed.
import { on } from "node:events";
import { parentPort, workerData } from "node:worker_threads";
import { signIn } from "../support/index.js";
import { PROMPT, openShell } from "./shell.js";

/** Past this the session is replaced, so that none reaches its size limit in the middle of a round. */
const WORN_BYTES = 100e6;

const client = await signIn(workerData, "teammate");
let id, shell, began, bytesBefore;

const orders = {
  async start() {
    if (shell?.bytes > WORN_BYTES) await orders.end();
    if (!shell) {
      ({ id } = await client.createSession({ ...workerData.target, hold: true }));
      shell = await openShell(client, id);
    }
    await shell.time(`yes ${"0123456789".repeat(8)} | cat\r`, "9\r\n0");
    [began, bytesBefore] = [performance.now(), shell.bytes];
  },
  /** Gives the flood's rate in MB/s. */
  async stop() {
    const rate = (shell.bytes - bytesBefore) / 1000 / (performance.now() - began);
    await shell.time("\x03", PROMPT);
    return rate;
  },
  async end() {
    if (shell) await client.end(id);
    shell = undefined;
  },
};

for await (const [order] of on(parentPort, "message")) parentPort.postMessage(await orders[order]());
