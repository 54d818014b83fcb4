// A live session must not cost an app the pods that it needs.
import { expect, test } from "@playwright/test";
import { apply, kubeGet, lab, leftovers, readyPods } from "../support/index.js";
import { IDLE, notes, podWhere, script, shell, stage, start } from "./modes/stage.js";

/** The lab approves this image, and its registry does not have it. */
const MISSING_IMAGE = `${lab.registry}/missing@sha256:${"0".repeat(64)}`;

const make = stage();
let gateway;
test.beforeAll(async () => (gateway = await make.gateway()));

const live = (app, pod = app.pod) => ({ ...app.target, pod, mode: "live" });

/** A workload of pods with these labels. */
const workload = (kind, metadata, labels, container, spec = {}) => ({
  apiVersion: "apps/v1",
  kind,
  metadata,
  spec: {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { terminationGracePeriodSeconds: 1, containers: [container] } },
    ...spec,
  },
});

test("the one pod of a blue-green release that its Service selects is kept", async () => {
  const app = await make.app({ cluster: "prod", replicas: 0 });
  const { namespace } = app;
  // As Argo Rollouts makes them.
  const hash = "rollouts-pod-template-hash";
  const colour = (name) =>
    workload("ReplicaSet", { name: `api-${name}`, namespace }, { app: "api", [hash]: name }, script("app", IDLE));
  const service = { clusterIP: "None", selector: { app: "api", [hash]: "blue" } };
  await apply("prod", colour("blue"), colour("green"), {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "active", namespace },
    spec: service,
  });
  const [blue, green] = await app.ready(2);

  const [serving, preview] = await Promise.all([blue, green].map((pod) => shell(gateway, live(app, pod))));
  expect(serving.told).toContain("not restarted at the end, because it is the last ready pod of one of its Services");
  expect(notes(await serving.end())).toContain(`Kept ${blue} because it is the last ready pod of one of its Services`);
  expect(notes(await preview.end())).toContain(`Recycled ${green}`);
  expect(await readyPods("prod", namespace)).toContain(blue);
});

test("a pod that a disruption budget protects is kept, and recycled once the budget allows", async () => {
  const [app, own] = await Promise.all([make.app({ cluster: "prod", replicas: 0 }), make.gateway()]);
  const metadata = { name: "db", namespace: app.namespace };
  const labels = { app: "api" };
  // The third member never gets ready.
  const readinessProbe = { exec: { command: ["sh", "-c", '[ "$(hostname)" != db-2 ]'] }, periodSeconds: 1 };
  const members = { replicas: 3, podManagementPolicy: "Parallel" };
  const budget = (minAvailable) => ({
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata,
    spec: { minAvailable, selector: { matchLabels: labels } },
  });
  const budgetStatus = async () => (await kubeGet("prod", ["pdb", "db", "-n", app.namespace])).status;
  await apply(
    "prod",
    workload("StatefulSet", metadata, labels, script("app", IDLE, { readinessProbe }), members),
    budget(2),
  );
  await expect.poll(budgetStatus).toMatchObject({ currentHealthy: 2, disruptionsAllowed: 0 });

  const { client, id, told, end } = await shell(own, live(app, "db-0"));
  expect(told).toContain("the PodDisruptionBudget db does not let the pod restart at the end");
  const ended = await end();
  expect(notes(ended)).toContain("Kept db-0 because a PodDisruptionBudget protects it");
  expect(ended.cleanup).toMatchObject({ pod_left: true, recycle_later: true });
  expect(await readyPods("prod", app.namespace)).toEqual(["db-0", "db-1"]);

  await apply("prod", budget(1));
  await expect.poll(budgetStatus).toMatchObject({ disruptionsAllowed: 1 });
  // A gateway looks when it starts, and then once a minute.
  await own.restart();
  const later = await client.waitForSession(id, ({ cleanup }) => !cleanup.recycle_later);
  expect([later.cleanup.pod_left, notes(later)]).toEqual([false, expect.stringContaining("Recycled db-0")]);
  await podWhere(app, "db-0", (pod) => pod?.metadata.uid !== ended.target.uid);
  expect(await leftovers(later)).toEqual([]);
});

test("a debug image that cannot be pulled costs the app no pod", async () => {
  const app = await make.app({ replicas: 2 });
  const { client, id } = await start(await make.gateway({ debug: { image: MISSING_IMAGE } }), live(app));
  const session = await client.settled(id);
  expect([session.end_reason, session.end_detail]).toEqual(["failed_to_start", expect.stringContaining("Pull")]);
  expect(notes(session)).toContain(`Kept ${app.pod} because no shell ran in it`);
  expect(await readyPods("dev", app.namespace)).toEqual(app.pods);
});
