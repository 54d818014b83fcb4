// A healthy pod's copy gives a shell, whatever its namespace and its init containers do.
import { expect, test } from "@playwright/test";
import { apply, kubeGet } from "../support/index.js";
import { IDLE, barePod, podWhere, script, shell, stage } from "./modes/stage.js";
import { mutatingWebhook } from "./modes/webhook.js";

const make = stage();
let gateway;
test.beforeAll(async () => {
  gateway = await make.gateway({
    debug: { copy: { memory_limit: "128Mi", annotations: { "agent.test/inject": "no" } } },
  });
});

const running = (app, name) => podWhere(app, name, (pod) => pod?.status.phase === "Running");

test("the shell fits into what a quota leaves, and a request is warned when nothing does", async () => {
  const app = await make.app({ container: { resources: { limits: { cpu: "200m" } } } });
  const setQuota = async (cpu) => {
    const metadata = { name: "team", namespace: app.namespace };
    await apply("dev", { apiVersion: "v1", kind: "ResourceQuota", metadata, spec: { hard: { "limits.cpu": cpu } } });
    const status = async () => (await kubeGet("dev", ["quota", "team", "-n", app.namespace])).status;
    await expect.poll(status).toEqual({ hard: { "limits.cpu": cpu }, used: { "limits.cpu": "200m" } });
  };
  await setQuota("1");
  const held = await shell(gateway, { ...app.target, hold: true });
  expect((await held.pod()).spec.containers[0].resources.limits).toEqual({ cpu: "800m", memory: "128Mi" });
  await held.end();

  await setQuota("300m");
  const { id, exposure } = await held.client.createSession(app.target);
  expect(exposure).toContainEqual({
    warning: true,
    text: expect.stringContaining("the ResourceQuota team leaves too little cpu"),
  });
  expect((await held.client.settled(id)).end_detail).toContain("exceeded quota: team");
});

test("a copy has its pod's host name, and gives a shell when an init container fails or hangs in it", async () => {
  const [app, hasty] = await Promise.all([make.app({ replicas: 0 }), make.gateway({ times: { start_timeout: 40 } })]);
  const pod = (name, text, spec = {}) =>
    barePod(app.namespace, name, {
      initContainers: [script("first", "true"), script("init", text)],
      containers: [script("app", IDLE)],
      ...spec,
    });
  await apply(
    "dev",
    // A StatefulSet gives its pods this field.
    pod("db-1", 'echo "${HOSTNAME##*-}" > /dev/shm/ordinal', { hostname: "db-1" }),
    pod("fails", "case $HOSTNAME in *debug*) exit 9;; esac"),
    pod("hangs", `case $HOSTNAME in *debug*) ${IDLE};; esac`),
  );
  const copyOf = async (name, through = gateway) => {
    await running(app, name);
    return shell(through, { ...app.target, pod: name });
  };
  const [ordinal, fails, hangs] = await Promise.all([copyOf("db-1"), copyOf("fails"), copyOf("hangs", hasty)]);
  expect([await ordinal.run("cat /dev/shm/ordinal"), ordinal.session.start_note]).toEqual(["1", null]);
  expect(ordinal.told).toContain("The copy has the pod's host name, db-1");
  expect(fails.session.start_note).toContain("the init container init exited with code 9");
  expect(hangs.session.start_note).toContain("the init container init did not finish in time");
  for (const copy of [ordinal, fails, hangs]) expect(await copy.run("id -u")).toBe("65532");
  await Promise.all([ordinal, fails, hangs].map((copy) => copy.end()));
});

test("a webhook may add the pod's own fields, and the config keeps another one away", async () => {
  const app = await make.app();
  const node = { name: "AGENT_NODE", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } };
  const key = { name: "AGENT_LICENSE", valueFrom: { secretKeyRef: { name: "agent", key: "license" } } };
  const agent = ({ metadata, spec }) => {
    const added = metadata.annotations?.["agent.test/inject"] === "no" ? [node] : [node, key];
    return spec.containers.map(({ env = [] }, at) => ({
      op: "add",
      path: `/spec/containers/${at}/env`,
      value: [...env, ...added],
    }));
  };
  make.afterwards(await mutatingWebhook(app, agent));
  const copy = await shell(gateway, app.target);
  expect(await copy.run("env | grep ^AGENT")).toBe(`AGENT_NODE=${(await copy.pod()).spec.nodeName}`);
  await copy.end();
});
