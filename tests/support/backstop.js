import { kubeGet, kubectl } from "./cluster.js";
import { uniqueName } from "./scratch.js";
import { until } from "./wait.js";

/**
 * Cuts the TTL of a session's grant and copy to a second.
 * @param {{id: string, cluster: string, namespace: string}} session
 */
export function expire({ id, cluster, namespace }) {
  const objects = ["rolebindings,pods", "-n", namespace, "-l", `tower-breakglass/session=${id}`];
  return kubectl(cluster, ["label", ...objects, "--overwrite", "cleanup.kyverno.io/ttl=1s"]);
}

/**
 * Runs the job of the reaper's CronJob now, ahead of its next minute, and throws unless it succeeds.
 * @param {string} cluster
 */
export async function runReaper(cluster) {
  const { spec } = await kubeGet(cluster, ["cronjob", "tower-breakglass-reaper", "-n", "tower"]);
  const name = uniqueName("reap-");
  const job = { apiVersion: "batch/v1", kind: "Job", metadata: { name }, spec: spec.jobTemplate.spec };
  await kubectl(cluster, ["create", "-n", "tower", "--filename", "-"], { input: job });
  try {
    await until("the reaper's job", async () => {
      const { status } = await kubeGet(cluster, ["job", name, "-n", "tower"]);
      if (status.failed) throw new Error(await kubectl(cluster, ["logs", `job/${name}`, "-n", "tower"]));
      return status.succeeded;
    });
  } finally {
    await kubectl(cluster, ["delete", "job", name, "-n", "tower", "--wait=false"]);
  }
}
