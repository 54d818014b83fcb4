// The load on an API server, against open tabs and against running sessions.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "node:tls";
import { lab, scratchFolder, signIn } from "../../support/index.js";
import { timed } from "../bench.js";
import { credentials } from "../shell.js";
import { openMany } from "./sessions.js";

const UNIT = "requests/s";

export async function tabs(bench) {
  const [manyTabs, manySessions, seconds] = bench.size([50, 5, 6], [5, 2, 2]);
  const counter = await countRequests(bench, "dev");
  const gateway = await bench.freshGateway({ cluster: { dev: { kubeconfig: counter.kubeconfig }, prod: null } });
  const owner = await signIn(gateway, "owner");
  const during = async (action) => {
    const before = counter.requests;
    const milliseconds = await timed(action);
    const requests = counter.requests - before;
    return { requests, rate: (1000 * requests) / milliseconds };
  };

  // Each stands in for a tab that fetches every second what the home page and an environment's page show.
  const paths = ["queue", "apps", `environments/dev/${bench.app.namespace}`];
  const read = async (path) => {
    const { status, text } = await owner.get(path);
    if (status !== 200) throw new Error(`${path} answered ${status}: ${text}`);
  };
  const tab = async (delay) => {
    await sleep(delay);
    for (let second = 0; second < seconds; second++) await Promise.all([...paths.map(read), sleep(1000)]);
  };
  const open = (count) => async () => {
    const all = () => Promise.all(Array.from({ length: count }, (_, index) => tab((index / count) * 1000)));
    return (await during(all)).rate;
  };
  const [tower, samples] = await bench.alternate(bench.size(2, 1), open(manyTabs), open(1));

  const starting = await during(() => openMany(bench, gateway, manySessions));
  const running = await during(() => sleep(seconds * 1000));
  const measure = "API server load";
  return [
    {
      measure: `${measure}, ${manyTabs} tabs`,
      unit: UNIT,
      tower,
      peer: { name: "1 tab", samples },
      target: { ratioAtMost: 2 },
    },
    { measure: "API server load to start a session", unit: "requests", tower: [starting.requests / manySessions] },
    { measure: `${measure}, ${manySessions} running sessions and no tab`, unit: UNIT, tower: [running.rate] },
  ];
}

/** Takes one gateway's calls in the clear on loopback, counts their request lines, and passes them on over TLS. */
async function countRequests(bench, cluster) {
  const { server, ca, token } = credentials(lab.clusters[cluster].gateway_kubeconfig);
  const { hostname: host, port } = new URL(server);
  const counter = { requests: 0, kubeconfig: join(scratchFolder(), "kubeconfig") };
  const proxy = createServer((near) => {
    const far = connect({ host, port: Number(port || 443), ca });
    near.on("data", (data) => (counter.requests += data.toString("latin1").match(/ HTTP\/1\.1\r\n/g)?.length ?? 0));
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  bench.defer(() => void proxy.close());
  const name = cluster;
  const config = {
    "current-context": name,
    clusters: [{ name, cluster: { server: `http://127.0.0.1:${proxy.address().port}` } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
  writeFileSync(counter.kubeconfig, JSON.stringify(config));
  return counter;
}
