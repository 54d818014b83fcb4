// The admission policies against the real API servers, going around the gateway's own checks.
import { expect, test } from "@playwright/test";
import { kubectl } from "../support/index.js";
import { ADMISSION, REAPER, bindingsIn, podsIn } from "./policies/api-server.js";
import { render } from "./policies/chart.js";
import { debugContainers } from "./policies/debug-container.js";
import { DEBUG, copy, grant, pod } from "./policies/objects.js";
import { noExec, podAnnotate, podDelete } from "./policies/pods.js";
import { rolebinding } from "./policies/rolebinding.js";
import { makeWorld } from "./policies/world.js";

const POLICIES = {
  rolebinding,
  "debug-container": debugContainers,
  "pod-annotate": podAnnotate,
  "pod-delete": podDelete,
  "no-exec": noExec,
};

/** @type {Awaited<ReturnType<typeof makeWorld>>} */
let world;
test.beforeAll(async () => {
  world = await makeWorld();
});
test.afterAll(() => world?.remove());

const admitted = ({ status, message }) => status < 300 || message.includes("does not have a host assigned");

for (const [policy, table] of Object.entries(POLICIES)) {
  test(`every clause of ${policy} refuses and admits`, async () => {
    const name = `tower-breakglass-${policy}`;
    const installed = await world
      .place("flight")
      .api.must({ path: `${ADMISSION}/validatingadmissionpolicies/${name}` });
    expect(installed.status.typeChecking?.expressionWarnings ?? []).toEqual([]);

    const clauses = table();
    for (const { message } of installed.spec.validations) {
      const rows = clauses.filter((row) => message.includes(row.clause));
      expect(rows, `the cases for "${message}"`).toHaveLength(1);
      expect(Object.keys(rows[0].refused).length * Object.keys(rows[0].admitted).length).toBeGreaterThan(0);
    }

    for (const row of clauses) {
      for (const [label, request] of Object.entries(row.refused)) {
        const { status, message, body } = await world.attempt(request);
        // An older API server drops a field whose feature gate is off, before any policy sees it.
        if (request.gated && status === 201 && !JSON.stringify(body.spec).includes(request.gated)) continue;
        const [by, why] = message.split("denied request: ");
        expect
          .soft({ status, by, why }, `${row.clause}: refuses ${label}`)
          .toEqual({ status: 403, by: expect.stringContaining(`'${name}'`), why: expect.stringContaining(row.clause) });
      }
      for (const [label, request] of Object.entries(row.admitted)) {
        const answer = await world.attempt(request);
        expect.soft(admitted(answer), `${row.clause}: admits ${label} (${answer.message})`).toBe(true);
      }
    }
  });
}

test("without a grant, RBAC alone stops the gateway and the reaper", async () => {
  const { api, namespace } = world.place("ground");
  const pods = podsIn(namespace);
  for (const call of [
    { path: `/api/v1/namespaces/${namespace}/secrets` },
    { path: `${pods}/api/log` },
    { path: `${pods}/api/attach?container=${DEBUG}&stdout=true` },
    { method: "POST", path: pods, body: copy() },
    { method: "PATCH", path: `${pods}/api`, body: {} },
    { method: "PATCH", path: `${pods}/api/ephemeralcontainers`, body: {} },
    { method: "POST", path: bindingsIn(namespace), body: grant(api.gateway), user: REAPER },
    { method: "POST", path: pods, body: copy(), user: REAPER },
  ]) {
    const { status, message } = await api.send({ user: api.gateway, ...call });
    expect({ status, message }, call.path).toEqual({ status: 403, message: expect.stringMatching(/User ".*" cannot/) });
  }
  expect((await api.must({ path: pods })).items).toHaveLength(1);
  expect((await api.must({ path: bindingsIn(namespace) })).items).toEqual([]);
});

test("a release with its own label keys and exemptions holds to them", async () => {
  const { api, namespace: neighbour } = world.place("ground");
  const namespace = `${neighbour}-second`;
  // Keys that no other namespace has keep this release away from everything else on the cluster.
  const labels = { app: `${namespace}/app`, env: `${namespace}/env` };
  const values = { tier: "flight", labels, execExemptions: { users: ["backup"], groups: ["on-call"] } };
  const documents = (await render(values, "policies.yaml")).stdout.split("\n---\n");
  const manifest = documents
    .filter((document) => document.includes("tower-breakglass-no-exec"))
    .join("\n---\n")
    .replaceAll("tower-breakglass-no-exec", namespace);
  const exec = (at, user, groups = []) =>
    api.send({ method: "POST", path: `${podsIn(at)}/api/exec?command=id&stdout=true`, user, groups, unbound: true });

  try {
    await api.namespace(namespace, { [labels.app]: "second", [labels.env]: "test" });
    await api.create(podsIn(namespace), pod("api"));
    await kubectl("dev", ["create", "-f", "-"], { input: manifest });
    await expect.poll(async () => (await exec(namespace, "engineer")).message).toContain("off on Flight");
    expect(admitted(await exec(namespace, "backup"))).toBe(true);
    expect(admitted(await exec(namespace, "engineer", ["on-call"]))).toBe(true);
    expect(admitted(await exec(neighbour, "engineer"))).toBe(true);
    expect((await exec(namespace, "second-gateway", ["on-call"])).message).toContain("Tower never execs");
  } finally {
    await kubectl("dev", ["delete", "--ignore-not-found", "-f", "-"], { input: manifest });
    await api.remove(`/api/v1/namespaces/${namespace}`);
  }
});
