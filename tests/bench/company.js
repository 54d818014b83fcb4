// A company to load a gateway with: an API server of its own with many namespaces and pods, and many people.
import { createHash, randomBytes } from "node:crypto";
import { join } from "node:path";
import { podsIn } from "../cluster/policies/api-server.js";
import { startSpareCluster } from "../cluster/policies/spare-cluster.js";
import { lab, run } from "../support/index.js";

export const CLUSTER = "spare";
const ENVS = ["prod", "staging", "canary"];
const PODS_PER_WORKLOAD = 10;

/** Two in five namespaces begin an app, and each app has its own team. */
export const appOf = (namespace) => Math.floor((namespace * 2) / 5);
export const namespaceOf = (number) => `service-${number}`;

/**
 * A real API server without nodes, so the lab's clusters are left as they are.
 * @param {{namespaces: number, withPods: number[], crowded: Record<string, number>}} sizes `withPods` get three pods
 *   each, and `crowded` are further namespaces of `team-0`, each with its number of pods
 */
export async function startCompany(bench, { namespaces, withPods, crowded }) {
  const cluster = await startSpareCluster();
  bench.defer(cluster.stop);
  await cluster.install();
  const { api } = cluster;
  const addNamespace = (name, app, env) => {
    const labels = { "tower-breakglass/app": `app-${app}`, "tower-breakglass/env": env };
    const metadata = { name, labels: { ...labels, "tower-breakglass/owner": `team-${app}` } };
    return api.create("/api/v1/namespaces", { metadata });
  };
  await Promise.all([
    ...Array.from({ length: namespaces }, (_, n) => addNamespace(namespaceOf(n), appOf(n), ENVS[n % ENVS.length])),
    ...Object.keys(crowded).map((name) => addNamespace(name, 0, name)),
  ]);
  const counts = [...withPods.map((number) => [namespaceOf(number), 3]), ...Object.entries(crowded)];
  await Promise.all(counts.map(([namespace, count]) => addPods(api, namespace, count)));
  return cluster;
}

/** Running pods `pod-N`, with a Service for each ten. */
async function addPods(api, namespace, count) {
  await api.create(`/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: "default" } });
  const add = async (_, n) => {
    const app = `api-${Math.floor(n / PODS_PER_WORKLOAD)}`;
    if (n % PODS_PER_WORKLOAD === 0) {
      const spec = { clusterIP: "None", selector: { app }, ports: [{ port: 8080 }] };
      await api.create(`/api/v1/namespaces/${namespace}/services`, { metadata: { name: app }, spec });
    }
    const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: `${app}-5d9`, uid: app, controller: true };
    const metadata = { name: `pod-${n}`, labels: { app, "pod-template-hash": "5d9" }, ownerReferences: [owner] };
    const env = Array.from({ length: 10 }, (_, index) => ({ name: `SETTING_${index}`, value: `value-${index}` }));
    await api.create(podsIn(namespace), {
      metadata,
      spec: { containers: [{ name: "app", image: lab.app_image, env }] },
    });
    await setRestarts(api, namespace, metadata.name, 0);
  };
  await Promise.all(Array.from({ length: count }, add));
}

/** Reports a pod's status, as its kubelet would. */
export function setRestarts(api, namespace, pod, restartCount) {
  const container = { name: "app", image: lab.app_image, imageID: lab.app_image, ready: true, state: { running: {} } };
  const conditions = ["Initialized", "Ready"].map((type) => ({ type, status: "True" }));
  const status = { phase: "Running", conditions, containerStatuses: [{ ...container, restartCount }] };
  return api.must({ method: "PATCH", path: `${podsIn(namespace)}/${pod}/status`, body: { status } });
}

/**
 * Writes sign-ins straight into a stopped gateway's database, and gives each person's cookie.
 * @param {string[][]} groups of each person
 */
export async function addPeople(gateway, groups) {
  const [now, { issuer }] = [Date.now(), gateway.config.oidc];
  const tokens = groups.map(() => randomBytes(32).toString("hex"));
  const rows = tokens.map((token, n) => {
    const person = { issuer, subject: `person-${n}`, name: `person-${n}`, email: `person-${n}@example.com` };
    const [key, hash] = [`${issuer}#${person.subject}`, createHash("sha256").update(token).digest("hex")];
    const body = JSON.stringify({ format: 1, person, groups: groups[n] });
    return `INSERT INTO people (person_key, body, signed_in_at) VALUES ('${key}', '${body}', ${now});
      INSERT INTO sign_ins (token_sha256, person_key, expires_at) VALUES ('${hash}', '${key}', ${now + 3_600_000});`;
  });
  await run("sqlite3", ["-bail", join(gateway.dir, "tower.db")], { input: `BEGIN; ${rows.join("\n")} COMMIT;` });
  return tokens.map((token) => `tower=${token}`);
}
