import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { apply, kubectl, readyPods } from "./cluster.js";
import { merge } from "./config.js";
import { lab } from "./lab.js";
import { run } from "./process.js";
import { scratchFolder, uniqueName } from "./scratch.js";
import { until } from "./wait.js";

/**
 * @typedef {object} AppOptions
 * @property {string} [cluster] dev by default
 * @property {Record<string, string | null>} [labels] of the namespace; null removes a default
 * @property {Record<string, string>} [podLabels]
 * @property {Record<string, any>} [podSpec] merged into the pod's spec
 * @property {Record<string, any>} [container] merged into the container `app`
 * @property {number} [replicas] 1 by default; 0 makes no Deployment
 * @property {object[]} [objects] created in the namespace before the pods
 * @property {boolean} [argocd] have Argo CD deploy it
 * @property {boolean} [wait] false for pods that never get ready
 */

/**
 * Makes a throw-away app of shop-team: a namespace with the Deployment `api`, whose container `app` runs as
 * 1000:1000 and answers "ok" on port 8080. The app has the namespace's name.
 * @param {AppOptions} [options]
 */
export async function makeApp(options = {}) {
  const { cluster = "dev", replicas = 1, objects = [], argocd = false, wait = true } = options;
  const namespace = uniqueName("test-");
  const labels = merge(
    { "tower-breakglass/app": namespace, "tower-breakglass/env": cluster, "tower-breakglass/owner": "shop-team" },
    options.labels ?? {},
  );
  await apply(
    cluster,
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } },
    ...objects.map((object) => merge(object, { metadata: { namespace } })),
  );
  // A pod is refused until this exists, and its controller may be a moment late.
  await kubectl(cluster, ["wait", "--for=create", "serviceaccount/default", "-n", namespace, "--timeout=90s"]);
  if (replicas > 0) {
    const workload = deployment(namespace, replicas, options);
    await apply(cluster, argocd ? await application(namespace, workload) : workload);
  }

  /** Waits until `count` pods are ready, and gives their names. */
  const ready = (count = replicas) =>
    until(
      `${count} ready pods in ${namespace}`,
      async () => {
        const names = count > 0 ? await readyPods(cluster, namespace) : [];
        return names.length >= count && names;
      },
      { timeout: 180_000, interval: 400 },
    );
  const pods = wait ? await ready() : [];
  return {
    cluster,
    namespace,
    app: String(labels["tower-breakglass/app"]),
    pods,
    pod: pods[0],
    ready,
    /** The fields of a session request that name its first pod. */
    target: { cluster, namespace, pod: pods[0], container: "app" },
    async remove() {
      if (argocd) await kubectl(cluster, ["delete", "application", namespace, "-n", "argocd", "--ignore-not-found"]);
      await kubectl(cluster, ["delete", "namespace", namespace, "--wait=false", "--ignore-not-found"]);
    },
  };
}

/** @type {(namespace: string, replicas: number, options: AppOptions) => object} */
function deployment(namespace, replicas, { podLabels, podSpec = {}, container = {} }) {
  const app = {
    name: "app",
    image: lab.app_image,
    command: ["sh", "-c", "echo ok > /tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait"],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      runAsGroup: 1000,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    },
  };
  const spec = merge({ terminationGracePeriodSeconds: 1, containers: [merge(app, container)] }, podSpec);
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "api", namespace },
    spec: {
      replicas,
      selector: { matchLabels: { app: "api" } },
      template: { metadata: { labels: { app: "api", ...podLabels } }, spec },
    },
  };
}

/** @type {(namespace: string, workload: object) => Promise<object>} */
async function application(namespace, workload) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "api.json"), JSON.stringify(workload));
  const committer = ["-c", "user.name=lab", "-c", "user.email=lab@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [
    ["init", "-b", "main"],
    ["add", "."],
    [...committer, "commit", "-m", "Deploy"],
  ]) {
    await run("git", args, { cwd });
  }
  return {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    metadata: { name: namespace, namespace: "argocd" },
    spec: {
      project: "default",
      source: { repoURL: `file://${cwd}`, path: ".", targetRevision: "main" },
      destination: { server: "https://kubernetes.default.svc", namespace },
      syncPolicy: { automated: {} },
    },
  };
}
