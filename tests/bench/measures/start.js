// Request to prompt, beside `kubectl debug -it` with the same image.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Cli } from "../../support/cli.js";
import { kubectl, lab, makeApp, uniqueName } from "../../support/index.js";
import { timed } from "../bench.js";
import { PROMPT, Shell, openShell } from "../shell.js";

/** The kubelet looks at its containers this often, and a pod's status waits for that. */
const KUBELET_CYCLE_MS = 1000;

/** An app with a fresh pod for each side of each round. */
async function prepare(bench) {
  const rounds = bench.size(11, 1);
  // A round ends on a change of status, so the next would always begin at the same point of that cycle.
  const spread = (measure) => (round) => sleep(KUBELET_CYCLE_MS * (1 + round / rounds)).then(() => measure(round));
  const app = await makeApp({ replicas: 2 * rounds });
  // Stopping this many pods keeps a node busy for seconds, which must not fall into the next measure.
  bench.defer(() => kubectl(app.cluster, ["delete", "namespace", app.namespace]));
  return { rounds, spread, app };
}

export async function start(bench) {
  const { rounds, spread, app } = await prepare(bench);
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

/** From Enter to the prompt, with kubectl's own start on both sides. */
export async function cli(bench) {
  const { rounds, spread, app } = await prepare(bench);
  const client = await Cli.signedInAs(bench.owner);
  const [tower, samples] = await bench.alternate(
    rounds,
    spread((round) => throughPlugin(bench, client, app, app.pods[2 * round])),
    spread((round) => throughKubectl(app, "live", app.pods[2 * round + 1])),
  );
  const peer = { name: "kubectl debug -it", samples };
  return [{ measure: "`kubectl tower debug` to prompt, live", unit: "ms", tower, peer, target: { ratioAtMost: 0.4 } }];
}

async function throughPlugin({ owner }, client, app, pod) {
  const args = ["tower", "debug", pod, "-n", app.namespace, "--live", "--reason", "Checkout answers 502"];
  const { shell, exited } = onTerminal([join(lab.bin, "kubectl"), ...args], client.env);
  const milliseconds = await timed(() => shell.until(PROMPT));
  shell.type("exit\r");
  await exited;
  await owner.settled((await owner.get("sessions")).body.sessions[0].id);
  await app.ready();
  return milliseconds;
}

/** `script` gives a command the terminal that it needs. */
function onTerminal(command, env = {}) {
  const line = command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  const options = { stdio: ["pipe", "pipe", "inherit"], env: { ...process.env, ...env } };
  const child = spawn("script", ["--quiet", "--command", line, "/dev/null"], options);
  const shell = new Shell((keys) => child.stdin.write(keys));
  child.stdout.on("data", (data) => shell.receive(data));
  return { shell, exited: once(child, "close").then(([code]) => shell.closed(`kubectl exited with ${code}`)) };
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
  const { shell, exited } = onTerminal(command);
  // The first prompt is printed before the attach, and lost. Enter is typed ahead, so asking again costs no time.
  const milliseconds = await shell.time("\r", PROMPT);
  shell.type("exit\r");
  await exited;
  if (mode === "copy") await kubectl(cluster, ["delete", "pod", copy, "-n", namespace]);
  return milliseconds;
}
