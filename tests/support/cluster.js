import { dirname, join } from "node:path";
import { lab } from "./lab.js";
import { run, tryRun } from "./process.js";
import { until } from "./wait.js";

/** @typedef {{as?: "admin" | "gateway", input?: string | object}} KubectlOptions An object as input is sent as JSON. */

/** @type {(cluster: string, args: string[], options: KubectlOptions) => Parameters<typeof run>} */
function invocation(cluster, args, { as = "admin", input }) {
  const kubeconfig = lab.clusters[cluster][as === "gateway" ? "gateway_kubeconfig" : "kubeconfig"];
  const flags = ["--kubeconfig", kubeconfig, "--cache-dir", join(dirname(kubeconfig), "kube-cache")];
  return ["kubectl", [...flags, ...args], { input: typeof input === "object" ? JSON.stringify(input) : input }];
}

/**
 * Gives kubectl's output, and throws if it fails.
 * @type {(cluster: string, args: string[], options?: KubectlOptions) => Promise<string>}
 */
export const kubectl = (cluster, args, options = {}) => run(...invocation(cluster, args, options));

/**
 * Gives `{code, stdout, stderr}`, for calls that may be refused.
 * @type {(cluster: string, args: string[], options?: KubectlOptions) => ReturnType<typeof tryRun>}
 */
export const tryKubectl = (cluster, args, options = {}) => tryRun(...invocation(cluster, args, options));

/**
 * `kubectl get` as an object; null when the named object does not exist.
 * @type {(cluster: string, args: string[]) => Promise<any>}
 */
export async function kubeGet(cluster, args) {
  const output = await kubectl(cluster, ["get", ...args, "--ignore-not-found", "--output", "json"]);
  return output.trim() ? JSON.parse(output) : null;
}

/** @type {(cluster: string, ...items: object[]) => Promise<string>} */
export const apply = (cluster, ...items) =>
  kubectl(cluster, ["apply", "--filename", "-"], { input: { apiVersion: "v1", kind: "List", items } });

/**
 * Whether the gateway may, say, `["create", "pods", "--subresource", "attach", "-n", namespace]`.
 * @type {(cluster: string, args: string[]) => Promise<boolean>}
 */
export async function canI(cluster, args) {
  const { stdout, stderr } = await tryKubectl(cluster, ["auth", "can-i", ...args], { as: "gateway" });
  if (!/^(yes|no)\b/.test(stdout)) throw new Error(`kubectl auth can-i: ${stderr}`);
  return stdout.startsWith("yes");
}

/**
 * The names of the ready pods that match a selector, without copies and pods on their way out.
 * @type {(cluster: string, namespace: string, selector?: string) => Promise<string[]>}
 */
export async function readyPods(cluster, namespace, selector = "app=api") {
  const list = await kubeGet(cluster, ["pods", "-n", namespace, "-l", `${selector},!tower-breakglass/copy`]);
  /** @type {any[]} */
  const pods = list?.items ?? [];
  /** @type {(condition: any) => boolean} */
  const ready = ({ type, status }) => type === "Ready" && status === "True";
  return pods
    .filter((pod) => !pod.metadata.deletionTimestamp && pod.status.conditions?.some(ready))
    .map((pod) => pod.metadata.name);
}

/**
 * What a session still has in its cluster: a grant, a copy, or a debug container that has not terminated.
 * A clean-up is done once the copy is deleted and its shell has stopped, so this waits for the node to remove such a copy.
 * @param {{id: string, cluster: string, namespace: string}} session
 */
export function leftovers({ id, cluster, namespace }) {
  /** @type {(containers?: any[]) => any} */
  const ours = (containers) => containers?.find(({ name }) => name === `debug-${id}`);
  return until(`the node to remove the deleted copy of ${id}`, async () => {
    const list = await kubeGet(cluster, ["rolebindings,pods", "-n", namespace]);
    const found = [];
    for (const { kind, metadata, spec, status } of list?.items ?? []) {
      const labelled = metadata.labels?.["tower-breakglass/session"] === id;
      if (labelled && metadata.deletionTimestamp && !ours(status?.containerStatuses)?.state.running) return false;
      const shellRuns = ours(spec?.ephemeralContainers) && !ours(status.ephemeralContainerStatuses)?.state.terminated;
      if (labelled || shellRuns) found.push(`${kind}/${metadata.name}`);
    }
    return found;
  });
}
