// What becomes of a pod after a live session, and of whatever else a session leaves in a cluster.
import { expect, test } from "@playwright/test";
import {
  apply,
  canI,
  kubeGet,
  kubectl,
  lab,
  leftovers,
  postgresDatabase,
  readyPods,
  signIn,
  tcpProxy,
  until,
} from "../support/index.js";
import { IDLE, cleanedUp, fillQuota, getPod, notes, podWhere, script, shell, stage } from "./modes/stage.js";

const KEEP = { keep_pod: true, note: "Its heap is the evidence" };

const make = stage();
let gateway;
test.beforeAll(async () => (gateway = await make.gateway()));

const live = (app, pod = app.pod) => ({ ...app.target, pod, mode: "live" });
const gone = (app, name) => podWhere(app, name, (pod) => pod === null);
const scale = ({ cluster, namespace }, replicas) =>
  kubectl(cluster, ["scale", "deployment/api", "-n", namespace, `--replicas=${replicas}`]);

async function auditLog(gateway) {
  const { body } = await (await signIn(gateway, "auditor")).get("audit");
  return body.entries;
}

/** The notices of one kind about a session, in a person's inbox. */
async function notices(client, id, kind) {
  const { body } = await client.get("inbox");
  return body.items.filter((item) => item.session === id && item.kind === kind);
}

test("a pod that Argo CD manages is recycled through it, and directly while it is away", async () => {
  const argocd = await tcpProxy(lab.clusters.prod.argocd.url);
  make.afterwards(argocd.close);
  const [app, own] = await Promise.all([
    make.app({ cluster: "prod", replicas: 3, argocd: true }),
    make.gateway({ cluster: { prod: { argocd: { url: argocd.url } } } }),
  ]);
  const [first, second] = await Promise.all([shell(own, live(app, app.pods[0])), shell(own, live(app, app.pods[1]))]);
  expect(first.told).toContain("The pod restarts at the end: it is deleted and replaced. Ready replicas: 3 of 3.");

  await until("Argo CD to know of the pod", async () => {
    const { url, token } = lab.clusters.prod.argocd;
    const headers = { authorization: `Bearer ${token}` };
    const tree = await fetch(`${url}/api/v1/applications/${app.namespace}/resource-tree`, { headers });
    return (await tree.text()).includes(first.session.target.uid);
  });
  expect(notes(await first.end())).toContain(`Recycled ${app.pods[0]} through Argo CD's application ${app.namespace}.`);
  argocd.cut();
  expect(notes(await second.end())).toMatch(new RegExp(`Argo CD: .*\nRecycled ${app.pods[1]} by deleting it`));
  await Promise.all([gone(app, app.pods[0]), gone(app, app.pods[1])]);
  expect(await app.ready()).toContain(app.pods[2]);
});

test("on Ground the last ready pod is kept, unless the requester asked", async () => {
  const app = await make.app();
  const kept = await shell(gateway, live(app));
  expect(kept.told).toContain("the pod is not restarted at the end, because it is its workload's last ready pod");
  const session = await kept.end();
  expect(session.cleanup.pod_left).toBe(true);
  expect(notes(session)).toContain(`Kept ${app.pod} because it is its workload's last ready pod`);

  const asked = await shell(gateway, { ...live(app), recycle_last_pod: true });
  expect(asked.told).toContain("the app is down until its replacement is ready");
  expect(notes(await asked.end())).toContain(`Recycled ${app.pod} by deleting it`);
  await gone(app, app.pod);
});

test("of sessions that end at once on two replicas, one leaves its pod", async () => {
  // While Argo CD is silent no pod is deleted, so each session decides with all three pods still ready.
  const [database, argocd] = await Promise.all([postgresDatabase(), tcpProxy(lab.clusters.prod.argocd.url)]);
  make.afterwards(argocd.close);
  argocd.stall();
  const cluster = { prod: { argocd: { url: argocd.url } } };
  const replica = async (overrides) => {
    const gateway = await make.gateway({ database, cluster, ...overrides }, { start: false });
    gateway.configure({ replica_url: gateway.url });
    await gateway.start();
    return gateway;
  };
  const podLabels = { "app.kubernetes.io/instance": "shop" };
  const [app, one] = await Promise.all([make.app({ cluster: "prod", replicas: 3, podLabels }), replica()]);
  const other = await replica({ public_url: one.url });
  // No replacement can be made, so a workload that lost every pod would stay empty.
  await fillQuota(app, 0);
  const sessions = await Promise.all(app.pods.map((pod, n) => shell(n % 2 ? other : one, live(app, pod))));

  const endings = sessions.map((session) => session.end());
  await Promise.race(endings);
  argocd.cut();
  const ended = await Promise.all(endings);
  const kept = ended.filter(({ cleanup }) => cleanup.pod_left);
  expect(kept.map(notes)).toEqual([expect.stringContaining("last ready pod")]);
  expect(await readyPods("prod", app.namespace)).toEqual([kept[0].target.name]);
});

test("a pod that has been replaced under its name is not recycled in its place", async () => {
  const app = await make.app({ replicas: 0 });
  const labels = { app: "cache" };
  const template = {
    metadata: { labels },
    spec: { terminationGracePeriodSeconds: 1, containers: [script("app", IDLE)] },
  };
  const metadata = { name: "cache", namespace: app.namespace };
  await apply("dev", {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata,
    spec: { selector: { matchLabels: labels }, template },
  });
  await podWhere(app, "cache-0", (pod) => pod?.status.phase === "Running");
  const own = await make.gateway();
  const { client, id, session } = await shell(own, { ...live(app, "cache-0"), recycle_last_pod: true });

  await own.kill();
  await kubectl("dev", ["delete", "pod", "cache-0", "-n", app.namespace]);
  const next = await podWhere(app, "cache-0", (pod) => pod && pod.metadata.uid !== session.target.uid);
  await own.restart({ times: { stop_timeout: 1 } });
  expect((await cleanedUp(client, id)).end_reason).toBe("pod_gone");
  const { metadata: after } = await getPod(app, "cache-0");
  expect([after.uid, after.deletionTimestamp]).toEqual([next.metadata.uid, undefined]);
});

test("a waiver keeps the pod, with its debug container terminated", async () => {
  const app = await make.app({ cluster: "prod", replicas: 2 });
  const session = await (await shell(gateway, live(app), KEEP)).end();
  expect(notes(session)).toContain(`Kept ${app.pod} because the approver waived the recycle`);
  expect((await getPod(app, app.pod)).status.ephemeralContainerStatuses[0].state.terminated).toBeDefined();
  expect(await readyPods("prod", app.namespace)).toEqual(app.pods);
});

test("a request to keep the pod is granted on Ground, and on Flight an approver can turn it down", async () => {
  const outcome = async (cluster) => {
    const app = await make.app({ cluster, replicas: 2 });
    const session = await (await shell(gateway, { ...live(app), keep_pod: true })).end();
    const pod = await getPod(app, app.pod);
    return [notes(session), Boolean(pod && !pod.metadata.deletionTimestamp)];
  };
  expect(await Promise.all(["dev", "prod"].map(outcome))).toEqual([
    [expect.stringContaining("because the request asked to keep it"), true],
    [expect.stringContaining("Recycled"), false],
  ]);
});

test("a shell that will not stop raises an alert on the last pod, and is recycled despite a waiver once it can be", async () => {
  const [app, impatient] = await Promise.all([
    make.app({ cluster: "prod" }),
    make.gateway({ times: { stop_timeout: 2 } }),
  ]);
  const { client, id, terminal, session } = await shell(impatient, { ...live(app), process_access: true }, KEEP);
  // With process access the supervisor is not its namespace's first process, so its shell can suspend it.
  terminal.type("kill -STOP $PPID; echo suspended > /proc/1/root/tmp/index.html\r");
  const page = `/api/v1/namespaces/${app.namespace}/pods/${app.pod}:8080/proxy/`;
  await expect.poll(() => kubectl("prod", ["get", "--raw", page])).toContain("suspended");
  await client.act(id, "end");

  const stuck = await client.waitForSession(id, ({ cleanup }) => cleanup.critical);
  expect(notes(stuck)).toContain("The shell may still be running");
  expect(await leftovers(session)).toEqual([`Pod/${app.pod}`]);

  const signInAll = (...accounts) => Promise.all(accounts.map((account) => signIn(impatient, account)));
  const alerted = [client, ...(await signInAll("owner", "teammate", "admin"))];
  const alert = expect.objectContaining({ severity: "critical", body: expect.stringContaining(app.pod) });
  for (const person of alerted) expect(await notices(person, id, "cleanup_alert"), person.account).toEqual([alert]);
  for (const person of await signInAll("reviewer", "auditor", "outsider")) {
    expect(await notices(person, id, "cleanup_alert"), person.account).toEqual([]);
  }

  await scale(app, 2);
  const settled = await cleanedUp(client, id);
  expect(notes(settled)).toContain("That overrides the approver's waiver");
  expect(settled.cleanup).toMatchObject({ critical: false, pod_left: false });
  expect(await notices(client, id, "cleanup_alert")).toHaveLength(1);
  expect(await notices(client, id, "pod_left")).toEqual([]);
  await gone(app, app.pod);
  const entries = (await auditLog(impatient)).filter((entry) => entry.session === id);
  expect(entries.map(({ action, severity }) => `${severity} ${action}`)).toEqual(
    expect.arrayContaining(["critical session.cleanup_alert", "warning session.cleanup_grant"]),
  );
});

test("without its grant a session ends, and is cleaned up under a short audited one", async () => {
  const app = await make.app({ cluster: "prod" });
  const { client, id } = await shell(gateway, app.target);
  await kubectl("prod", ["delete", "rolebinding", `tower-breakglass-${id}`, "-n", app.namespace]);

  const session = await cleanedUp(client, id);
  expect(session.end_reason).toBe("grant_gone");
  expect(notes(session)).toContain("made one for 5 minutes to clean up with");
  expect(await auditLog(gateway)).toContainEqual(
    expect.objectContaining({ action: "session.cleanup_grant", session: id }),
  );
  await expect.poll(() => canI("prod", ["delete", "pods", "-n", app.namespace])).toBe(false);
});

test("grants and copies that no session accounts for are removed, and nothing else", async () => {
  const [app, own] = await Promise.all([make.app({ cluster: "prod" }), make.gateway()]);
  const [open, foreign] = await Promise.all([shell(own, app.target), shell(gateway, app.target)]);
  const objects = (id) =>
    kubeGet("prod", ["rolebindings,pods", "-n", app.namespace, "-l", `tower-breakglass/session=${id}`]);

  // As if the database had been restored from before these sessions: one has lost its grant, one its copy.
  const { items } = await objects(open.id);
  const twin = (kind, id) => {
    const { metadata, spec, ...rest } = JSON.parse(
      JSON.stringify(items.find((item) => item.kind === kind)).replaceAll(open.id, id),
    );
    const { name, namespace, labels, annotations } = metadata;
    return {
      ...rest,
      metadata: { name, namespace, labels, annotations },
      spec: spec && { ...spec, nodeName: null, schedulerName: "nobody" },
    };
  };
  const orphans = [twin("Pod", "orphanedcopy"), twin("RoleBinding", "orphangrant2")];
  // Stopped first, so that no sweep is cut off between a removal and its audit entry.
  await own.stop();
  await kubectl("prod", ["create", "-f", "-"], { input: { apiVersion: "v1", kind: "List", items: orphans } });
  await own.start();

  const removed = async () => (await auditLog(own)).filter(({ action }) => action === "cluster.orphan_removed");
  await until("both orphans to be removed", async () => (await removed()).length === 2);
  for (const id of ["orphanedcopy", "orphangrant2"]) expect(await leftovers({ ...app, id })).toEqual([]);
  for (const { id } of [open, foreign]) expect((await objects(id)).items).toHaveLength(2);
  await Promise.all([open.end(), foreign.end()]);
});
