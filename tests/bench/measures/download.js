// A download from a running session, beside `kubectl cp` of the same file from the same pod.
import { createCipheriv, createHash } from "node:crypto";
import { createReadStream, createWriteStream, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { kubectl, makeApp, run, scratchFolder } from "../../support/index.js";
import { timed } from "../bench.js";
import { openShell } from "../shell.js";

const BLOCK_BYTES = 1e6;
const ROUTES = ["GET /cart", "GET /products", "GET /search", "POST /cart/items", "POST /checkout", "GET /orders"];
const CLIENTS = ["Mozilla/5.0 (X11; Linux x86_64)", "Mozilla/5.0 (iPhone)", "shop-android/4.12.0", "kube-probe/1.34"];

/** Gives a function that gives the same random bytes in every run. */
function randomSource() {
  const cipher = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
  return (length) => cipher.update(Buffer.alloc(length));
}

function* randomBlocks(count) {
  const random = randomSource();
  while (count-- > 0) yield random(BLOCK_BYTES);
}

/** An access log in JSON. Each line has its own time and random ids, so it compresses no better than a real one. */
function* logBlocks(count) {
  const random = randomSource();
  let time = Date.UTC(2030, 0, 31);
  const line = () => {
    const bytes = random(34);
    const failed = bytes[0] < 8;
    return `${JSON.stringify({
      time: new Date((time += bytes[1] % 20)),
      level: failed ? "error" : "info",
      message: failed ? "the upstream did not answer" : "request handled",
      route: `${ROUTES[bytes[2] % ROUTES.length]}/${bytes.readUInt16BE(3)}`,
      status: failed ? 502 : 200,
      duration_ms: bytes.readUInt16BE(5) / 100,
      remote: `10.${bytes[7] % 4}.${bytes[8]}.${bytes[9]}`,
      client: CLIENTS[bytes[10] % CLIENTS.length],
      user: bytes.readUIntBE(11, 3),
      trace_id: bytes.toString("hex", 14, 30),
    })}\n`;
  };
  for (let text = ""; count-- > 0; text = text.slice(BLOCK_BYTES)) {
    while (text.length < BLOCK_BYTES) text += line();
    yield text.slice(0, BLOCK_BYTES);
  }
}

const FILES = [
  { what: "a log", name: "access.log", blocks: logBlocks, ratioAtLeast: 1 },
  { what: "random bytes", name: "random.bin", blocks: randomBlocks, ratioAtLeast: 0.5 },
];

async function sha256Of(file) {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
}

export async function download(bench) {
  const megabytes = bench.size(200, 5);
  const app = await makeApp({
    podSpec: { volumes: [{ name: "data", emptyDir: {} }] },
    container: { volumeMounts: [{ name: "data", mountPath: "/data" }] },
  });
  bench.defer(() => kubectl(app.cluster, ["delete", "namespace", app.namespace]));
  const local = join(scratchFolder(), "file");
  const rows = [];
  for (const { what, name, blocks, ratioAtLeast } of FILES) {
    const inPod = `${app.namespace}/${app.pod}:/data/${name}`;
    await pipeline(blocks(megabytes), createWriteStream(local));
    const expected = await sha256Of(local);
    await kubectl(app.cluster, ["cp", "-c", "app", local, inPod]);
    rmSync(local);

    // Each side is a program that writes the file to this disk, timed from its start to its exit.
    const rate = async (copy) => {
      const milliseconds = await timed(copy);
      if ((await sha256Of(local)) !== expected) throw new Error(`${name} did not arrive whole`);
      rmSync(local);
      return megabytes / (milliseconds / 1000);
    };
    const [tower, samples] = await bench.alternate(
      bench.size(5, 1),
      () => inSession(bench, app, (id) => rate(() => curl(bench.owner, id, `/pod-volumes/data/${name}`, local))),
      () => rate(() => kubectl(app.cluster, ["cp", "-c", "app", inPod, local])),
    );
    const peer = { name: "kubectl cp", samples };
    rows.push({ measure: `${megabytes} MB download of ${what}`, unit: "MB/s", tower, peer, target: { ratioAtLeast } });
  }
  return rows;
}

/** Each round has its own session, so that the kubelet's rotation of its log falls into no later round. */
async function inSession({ owner }, app, use) {
  const options = { mode: "live", keep_pod: true, volume_access: true, download: true };
  const { id } = await owner.createSession({ ...app.target, ...options });
  try {
    await openShell(owner, id);
    return await use(id);
  } finally {
    await owner.end(id);
  }
}

function curl(client, id, path, output) {
  const url = `${client.url}/api/v1/sessions/${id}/download?path=${path}`;
  return run("curl", ["--silent", "--show-error", "--fail", "--cookie", client.cookie, "--output", output, url]);
}
