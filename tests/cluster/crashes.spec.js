// What Tower says of an app that crashes, restarts or finishes, on real pods.
import { expect, test } from "@playwright/test";
import { apply, canI, kubeGet, signIn, until } from "../support/index.js";
import { IDLE, barePod, cleanedUp, engineer, podWhere, script, shell, stage } from "./modes/stage.js";

const make = stage();
let gateway;
/** A namespace with no pods of its own. */
let app;
test.beforeAll(async () => {
  [gateway, app] = await Promise.all([make.gateway(), make.app({ replicas: 0 })]);
});

const asUser = { securityContext: { runAsUser: 1000, runAsGroup: 1000 } };

test("a pod shows its last exit, its events and why it is Pending, with no session", async () => {
  const crash = script("app", "echo no DATABASE_URL > /dev/termination-log; exit 3");
  const annotations = { "kubectl.kubernetes.io/default-container": "app" };
  await apply(
    "dev",
    barePod(app.namespace, "crashing", { containers: [crash] }, { annotations }),
    barePod(app.namespace, "pending", { containers: [script("app", IDLE)], nodeSelector: { pool: "none" } }),
  );
  const client = await engineer(gateway);
  const pods = async () => {
    const { body } = await client.get(`environments/dev/${app.namespace}`);
    return Object.fromEntries(body.pods.map((pod) => [pod.name, pod]));
  };
  const event = (fields) => expect.arrayContaining([expect.objectContaining(fields)]);
  await expect.poll(pods).toMatchObject({
    crashing: {
      default_container: "app",
      containers: [{ exit_code: 3, reason: "Error", message: "no DATABASE_URL" }],
      events: event({ warning: true, reason: "BackOff", at: expect.any(String) }),
    },
    pending: {
      pending_reason: expect.stringMatching(/^Unschedulable: .*node affinity/),
      events: event({ warning: true, reason: "FailedScheduling" }),
    },
  });
});

test("the requester reads a crash's logs under the grant, and that is audited", async () => {
  const own = await make.app({ replicas: 0 });
  const crash = script("app", "echo FATAL: no DATABASE_URL in $HOSTNAME; exit 3");
  await apply("dev", barePod(own.namespace, "api", { containers: [crash] }));
  await podWhere(own, "api", ({ status }) => status.containerStatuses?.[0].restartCount);
  const mayReadLogs = () => canI("dev", ["get", "pods", "--subresource", "log", "-n", own.namespace]);
  expect(await mayReadLogs()).toBe(false);

  const { client, id, session, end } = await shell(gateway, { ...own.target, pod: "api" });
  const logs = (query, reader = client) => reader.get(`sessions/${id}/logs?container=app&${query}`);
  for (const [query, pod] of [
    ["", "api"],
    ["previous=true", "api"],
    ["copy=true", session.debug.pod],
  ]) {
    await expect.poll(async () => (await logs(query)).text).toBe(`FATAL: no DATABASE_URL in ${pod}\n`);
  }
  const exited = { containers: expect.arrayContaining([expect.objectContaining({ name: "app", exit_code: 3 })]) };
  await expect
    .poll(async () => (await client.get(`sessions/${id}/pods`)).body)
    .toMatchObject({ target: exited, copy: exited });
  const stranger = await logs("", await signIn(gateway, "admin"));
  expect([stranger.status, stranger.body.detail]).toEqual([403, expect.stringMatching(/^Only the requester/)]);

  await end();
  expect((await logs("")).status).toBe(409);
  await expect.poll(mayReadLogs).toBe(false);
  const { entries } = (await client.get(`sessions/${id}/timeline`)).body;
  const reads = entries.filter(({ action }) => action === "access.logs_read").map(({ details }) => details);
  expect(reads).toContainEqual({ pod: "api", container: "app", previous: "true", client: "browser" });
});

test("an app that restarts under process access is named as the cause", async () => {
  const crash = script("app", "until rm /dev/shm/stop 2>/dev/null; do sleep 0.2; done; exit 7", asUser);
  await apply("dev", barePod(app.namespace, "restarts", { containers: [crash] }));
  await podWhere(app, "restarts", ({ status }) => status.phase === "Running");
  const { client, id, terminal } = await shell(gateway, {
    ...app.target,
    pod: "restarts",
    mode: "live",
    process_access: true,
  });
  terminal.type("touch /dev/shm/stop\r");
  const session = await cleanedUp(client, id);
  expect([session.end_reason, session.end_detail]).toEqual([
    "app_stopped",
    expect.stringMatching(/^The app restarted under the session: its container app exited with code 7\./),
  ]);
});

test("a live session without process access outlives a restart of the app, and its record notes that", async () => {
  const crash = script("app", "until rm /dev/shm/stop/now 2>/dev/null; do sleep 0.2; done; exit 7", asUser);
  await apply("dev", barePod(app.namespace, "survived", { containers: [crash] }));
  await podWhere(app, "survived", ({ status }) => status.phase === "Running");
  const { client, id, terminal } = await shell(gateway, { ...app.target, pod: "survived", mode: "live" });
  await terminal.run("mkdir -m 777 /dev/shm/stop && touch /dev/shm/stop/now");
  await podWhere(app, "survived", ({ status }) => status.containerStatuses[0].restartCount === 1);
  terminal.type("exit\r");
  const session = await cleanedUp(client, id);
  expect(session.end_reason).toBe("shell_exited");
  expect(session.cleanup.notes.map(({ text }) => text)).toContain(
    "The app's containers have restarted once since the session began.",
  );
});

test("a Job that ends under a live session is named as the cause", async () => {
  const wait = script("app", "until [ -e /dev/shm/stop ]; do sleep 0.2; done", asUser);
  const template = { spec: { restartPolicy: "Never", terminationGracePeriodSeconds: 1, containers: [wait] } };
  await apply("dev", {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name: "report", namespace: app.namespace },
    spec: { template },
  });
  const pod = await until("the Job's pod", async () => {
    const list = await kubeGet("dev", ["pods", "-n", app.namespace, "-l", "job-name=report"]);
    return list?.items.find(({ status }) => status.phase === "Running")?.metadata.name;
  });
  const { client, id, terminal } = await shell(gateway, { ...app.target, pod, mode: "live" });
  terminal.type("touch /dev/shm/stop\r");
  const session = await cleanedUp(client, id);
  expect([session.end_reason, session.end_detail]).toEqual([
    "app_stopped",
    "The pod of the Job report finished under the session: its container app exited with code 0. Completed.",
  ]);
});
