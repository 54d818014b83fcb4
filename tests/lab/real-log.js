// Runs the real Rekor v2 server that TOWER_LAB_REKOR names, in the stand-in's place.
//
//   node tests/lab/real-log.js --dir DIR --port PORT

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import path from "node:path";
import { parseArgs } from "node:util";
import { HOST, logKey, writeTrustedRoot } from "./log-key.js";

/** Rekor also serves gRPC and metrics, on ports that nothing here uses. */
async function sparePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, port: /** @type {import("node:net").AddressInfo} */ (server.address()).port };
}

const { dir, port } = parseArgs({ options: { dir: { type: "string" }, port: { type: "string" } } }).values;
const program = process.env.TOWER_LAB_REKOR;
if (!dir || !port || !program) throw new Error("usage: TOWER_LAB_REKOR=PROGRAM real-log.js --dir DIR --port PORT");

// A folder of its own gives it a key of its own: one key must never sign two trees.
const home = path.join(dir, "rekor");
const key = logKey(home, 2);
writeTrustedRoot(dir, `http://${HOST}:${port}`, [key]);

const [grpc, metrics] = [await sparePort(), await sparePort()];
await Promise.all([grpc, metrics].map(({ server }) => once(server.close(), "close")));
const flags = Object.entries({
  hostname: HOST,
  "storage-dir": path.join(home, "tiles"),
  "signer-filepath": key.file,
  "checkpoint-interval": "1s",
  "http-address": "127.0.0.1",
  "http-port": port,
  "http-metrics-port": metrics.port,
  "grpc-address": "127.0.0.1",
  "grpc-port": grpc.port,
}).map(([name, value]) => `--${name}=${value}`);

const rekor = spawn("setpriv", ["--pdeathsig", "KILL", program, "serve", ...flags], { stdio: "inherit" });
const [code] = await once(rekor, "exit");
process.exit(code ?? 1);
