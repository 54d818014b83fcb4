// Request to prompt, beside `kubectl debug -it` with the same image.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { kubectl, lab, makeApp, uniqueName } from "../../support/index.js";
import { timed } from "../bench.js";
import { PROMPT, Shell, openShell } from "../shell.js";

/** The kubelet looks at its containers this often, and a pod's status waits for that. */
const KUBELET_CYCLE_MS = 1000;

export async function start(bench) {
  const rounds = bench.size(11, 1);
  // A round ends on a change of status, so the next would always begin at the same point of that cycle.
  const spread = (measure) => (round) => sleep(KUBELET_CYCLE_MS * (1 + round / rounds)).then(() => measure(round));
  const app = await makeApp({ replicas: 2 * rounds });
  // Stopping this many pods keeps a node busy for seconds, which must not fall into the next measure.
  bench.defer(() => kubectl(app.cluster, ["delete", "namespace", app.namespace]));
  const rows = [];
  // A copy leaves its source as it was, so each pod is still fresh for its live session.
  for (const mode of ["copy", "live"]) {
    const [tower, samples] = await bench.alternate(
      rounds,
      spread((round) => throughTower(bench, app, mode, app.pods[2 * round])),
      spread((round) => throughKubectl(app, mode, app.pods[2 * round + 1])),
    );
    const peer = { name: mode === "copy" ? "kubectl debug -it --copy-to" : "kubectl debug -it", samples };
    const target = { ratioAtMost: mode === "copy" ? 0.6 : 0.7 };
    rows.push({ measure: `Request to prompt, ${mode}`, unit: "ms", tower, peer, target });
  }
  return rows;
}

/** The copy runs the app, as kubectl's does. */
async function throughTower({ owner }, app, mode, pod) {
  let id;
  const milliseconds = await timed(async () => {
    ({ id } = await owner.createSession({ ...app.target, pod, mode }));
    await openShell(owner, id);
  });
  await owner.end(id);
  await app.ready();
  return milliseconds;
}

async function throughKubectl({ cluster, namespace }, mode, pod) {
  const { kubeconfig } = lab.clusters[cluster];
  const copy = uniqueName("copy-");
  const command = [
    ...[join(lab.bin, "kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", join(dirname(kubeconfig), "kube-cache")],
    ...["debug", "-it", "-n", namespace, pod, "--image", lab.debug_image, "--profile", "restricted"],
    ...(mode === "copy" ? ["--copy-to", copy] : []),
    ...["--", "/bin/sh"],
  ];
  // `script` gives kubectl the terminal that -it needs.
  const line = command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  const child = spawn("script", ["--quiet", "--command", line, "/dev/null"], { stdio: ["pipe", "pipe", "inherit"] });
  const shell = new Shell((keys) => child.stdin.write(keys));
  child.stdout.on("data", (data) => shell.receive(data));
  const exited = once(child, "close").then(([code]) => shell.closed(`kubectl debug exited with ${code}`));
  // The first prompt is printed before the attach, and lost. Enter is typed ahead, so asking again costs no time.
  const milliseconds = await shell.time("\r", PROMPT);
  shell.type("exit\r");
  await exited;
  if (mode === "copy") await kubectl(cluster, ["delete", "pod", copy, "-n", namespace]);
  return milliseconds;
}
