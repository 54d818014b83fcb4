// The doctor, the Flight proof and `tower reap`, against an API server that these tests may break.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { Client, clusterThrough, lab, run, signIn, startGateway } from "../support/index.js";
import { runDoctor, scratchFolder, tcpProxy, tower, uniqueName, until } from "../support/index.js";
import { ADMISSION, RBAC, bindingsIn, podsIn } from "./policies/api-server.js";
import { releasedChart } from "./policies/chart.js";
import { APP_LABELS, TTL, copy, grant, pod } from "./policies/objects.js";
import { startSpareCluster } from "./policies/spare-cluster.js";

const CRONJOB = "/apis/batch/v1/namespaces/tower/cronjobs/tower-breakglass-reaper";
const BINDINGS = `${RBAC}/clusterrolebindings`;

/** @type {Awaited<ReturnType<typeof startSpareCluster>>} */
let spare;
/** @type {typeof spare.api} */
let api;
test.beforeAll(async () => {
  spare = await startSpareCluster();
  api = spare.api;
  await api.namespace("shop", { ...APP_LABELS, "tower-breakglass/owner": "shop-team" });
  await api.create(podsIn("shop"), pod("api"));
});
test.afterAll(() => spare?.stop());

const doctor = async (overrides) => runDoctor((await startGateway(overrides, { start: false })).configFile);

/** Waits for these findings on the spare cluster, since an API server takes a moment to act on RBAC and policies. */
function expectFindings(patterns, overrides = {}) {
  const wanted = Object.entries(patterns).map(([check, words]) => [
    `Cluster spare: ${check}`,
    expect.stringMatching(words),
  ]);
  return expect
    .poll(() => doctor({ clusters: spare.clusters, ...overrides }))
    .toMatchObject(Object.fromEntries(wanted));
}

const patch = (path, body) => api.must({ method: "PATCH", path, body });
const names = async (path) => (await api.must({ path })).items.map(({ metadata }) => metadata.name);

test("a cluster without the chart fails every check but the identity", async () => {
  await expectFindings({
    Identity: /^ok: Tower is tower-gateway, on Kubernetes v1\.\d+.* listed as Flight/,
    "Needed rights": /^failure: Tower cannot list namespaces, .* Fix: Install the policies chart/,
    Policies: /^failure: This could not be checked: .*forbidden/,
    "Exec ban": /^failure: This could not be checked: .*forbidden/,
    "Ephemeral containers": /^failure: This could not be checked: .*forbidden/,
    Backstop: /^failure: This could not be checked: .*forbidden/,
  });
});

test("the chart as installed passes, once its reaper has run", async () => {
  await spare.install();
  await expectFindings({
    "Needed rights": /^ok/,
    "Excess rights": /^ok: .*app namespaces checked: 1/,
    Policies: /^ok/,
    "Chart features": /^ok: The chart allows logs/,
    "Flight proof": /^ok: The cluster refuses a self-approved grant in shop/,
    "Exec exemptions": /^ok: Nobody is exempt/,
    "Image signature": /^ok: No signature policy is installed/,
    Backstop: /^warning: .* has not completed a run yet/,
  });
  await patch(`${CRONJOB}/status`, { status: { lastSuccessfulTime: new Date().toISOString() } });
  await expectFindings({ Backstop: /^ok: .* removed by the CronJob tower\/tower-breakglass-reaper/ });
  expect(await names(bindingsIn("shop"))).toEqual([]);
});

test("with a signed namespace, the proof still holds and the loss of its policy is found", async () => {
  const policy = "tower-breakglass-signed-approvals";
  await spare.install({ clusterName: "spare", signedApprovals: { namespaces: ["shop"] } });
  await expectFindings({ Policies: /^ok/, "Flight proof": /^ok/ });
  await api.remove(`${ADMISSION}/validatingadmissionpolicies/${policy}`);
  await expectFindings({ Policies: new RegExp(`^failure: ${policy} is missing`) });
});

test("a right too many is found, across the cluster or in one namespace", async () => {
  await spare.install();
  const rules = [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"], resourceNames: ["database"] }];
  await api.create(`${RBAC}/clusterroles`, { metadata: { name: "one-secret" }, rules });
  const subjects = [{ kind: "Group", name: "system:authenticated" }];
  for (const [path, role, words] of [
    [bindingsIn("shop"), "one-secret", /^failure: Tower can get secrets in shop, which it must not/],
    [BINDINGS, "cluster-admin", /^failure: Tower can get secrets, list secrets, .*pods\/exec.* and \d+ more/],
  ]) {
    await api.create(path, { metadata: { name: "excess" }, roleRef: { kind: "ClusterRole", name: role }, subjects });
    await expectFindings({ "Excess rights": words });
    await api.remove(`${path}/excess`);
  }
});

test("exemptions are listed, and values that differ from the config are named", async () => {
  await spare.install({ execExemptions: { users: ["backup"], groups: ["on-call"] } });
  const image = `debug@sha256:${"1".repeat(64)}`;
  await expectFindings(
    {
      "Exec exemptions": /^warning: .*unrecorded: user backup, group on-call\./,
      Policies: `^failure: .*disagree on debugImages, labels.tier\\. Fix: .*\\[${image}\\]; labels.tier: example/tier`,
    },
    { debug: { image }, labels: { tier: "example/tier" } },
  );
});

test("a TTL label that nothing may act on is no backstop", async () => {
  await spare.install();
  await api.remove(`${BINDINGS}/tower-breakglass-reaper`);
  await expectFindings({ Backstop: /^failure: No backstop works.* cannot list pods, delete pods, list rolebindings/ });

  // Kyverno's controllers cannot run here. This stands in for the Deployment that its chart makes.
  const deployments = "/apis/apps/v1/namespaces/tower/deployments";
  const labels = { "app.kubernetes.io/component": "cleanup-controller" };
  const template = {
    metadata: { labels },
    spec: { serviceAccountName: "kyverno", containers: pod("").spec.containers },
  };
  await api.create(deployments, {
    metadata: { name: "kyverno", labels },
    spec: { selector: { matchLabels: labels }, template },
  });
  await patch(`${deployments}/kyverno/status`, { status: { replicas: 1, readyReplicas: 1 } });
  await spare.install({ reaper: { enabled: false }, kyverno: { cleanup: true } });
  await expectFindings({ Backstop: /^failure: No backstop works.*: Kyverno's controller tower\/kyverno cannot list/ });

  await api.create(BINDINGS, {
    metadata: { name: "kyverno" },
    roleRef: { kind: "ClusterRole", name: "tower-breakglass-kyverno-cleanup" },
    subjects: [{ kind: "ServiceAccount", namespace: "tower", name: "kyverno" }],
  });
  await expectFindings({ Backstop: /^ok: .* removed by Kyverno's controller/ });
  await api.remove(`${deployments}/kyverno`);
});

test("a Flight session starts only where the policies are on and match this gateway", async () => {
  await spare.install();
  const gateway = await startGateway({ clusters: spare.clusters });
  try {
    const [owner, teammate, admin] = await Promise.all(
      ["owner", "teammate", "admin"].map((who) => signIn(gateway, who)),
    );
    const target = { cluster: "spare", namespace: "shop", pod: "api" };
    const { id } = await owner.createSession(target);
    await teammate.act(id, "approve");

    const expectRefusal = async (why) => {
      await expectFindings({ "Flight proof": `^failure: No Flight session can start in shop: .*${why}` });
      const glassBroken = await admin.tryCreateSession({ ...target, glass_broken: true });
      for (const { status, body } of [await owner.post(`sessions/${id}/start`), glassBroken]) {
        expect(status).toBe(503);
        expect(body.detail).toMatch(new RegExp(`needs proof that the policies are on in spare, but .*${why}`));
      }
      expect((await owner.session(id)).state).toBe("approved");
      expect([await names(bindingsIn("shop")), await names(podsIn("shop"))]).toEqual([[], ["api"]]);
    };

    await api.remove(`${ADMISSION}/validatingadmissionpolicybindings/tower-breakglass-rolebinding`);
    await expectFindings({ Policies: /^failure: tower-breakglass-rolebinding has no binding/ });
    await expectRefusal("would admit a self-approved grant");

    await spare.install({ labels: { env: "example/env" } });
    await expectRefusal("do not match this gateway: a grant is only for an app's namespace");

    await spare.install({ tier: "ground" });
    await expectRefusal("would admit a self-approved grant");

    await spare.install();
    await expectFindings({ "Flight proof": /^ok/ });
    await owner.act(id, "start");
    await expect.poll(() => names(bindingsIn("shop"))).toEqual([`tower-breakglass-${id}`]);
  } finally {
    await gateway.kill();
  }
});

test("the Health page asks the cluster once for all its readers, and keeps details from most", async () => {
  await spare.install();
  const gateway = await startGateway({ clusters: spare.clusters });
  const reviews = async () => {
    const { text } = await api.must({ path: "/metrics" });
    const counts = text.matchAll(/^apiserver_request_total\{.*resource="selfsubjectrulesreviews".* (\d+)$/gm);
    return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
  };
  try {
    expect((await new Client(gateway.url).get("health")).status).toBe(401);
    const readers = await Promise.all(["admin", "auditor", "owner", "outsider"].map((who) => signIn(gateway, who)));
    const before = await reviews();
    const replies = await Promise.all(Array.from({ length: 20 }, (_, tab) => readers[tab % 4].get("health")));
    await expect.poll(reviews).toBe(before + 1);

    const [admin, auditor, owner, outsider] = replies.map(({ body }) => body);
    expect(admin).toEqual(auditor);
    expect(admin.findings).toContainEqual(
      expect.objectContaining({ detail: expect.stringContaining("tower-gateway") }),
    );
    const bare = admin.findings.map((finding) => ({ ...finding, detail: "", fix: null }));
    for (const report of [owner, outsider]) expect(report).toEqual({ ...admin, whole: false, findings: bare });
  } finally {
    await gateway.kill();
  }
});

test("tower reap shows what it would delete, and goes on after a refusal", async () => {
  await spare.install();
  await api.namespace("expired", APP_LABELS);
  const metadata = { labels: { [TTL]: "1s" } };
  await api.create(bindingsIn("expired"), grant("", { metadata, subjects: [{ kind: "User", name: api.gateway }] }));
  await api.create(podsIn("expired"), copy({ metadata }));
  // As the gateway, which may delete a copy only while a grant stands.
  const reap = (...flags) => tower(["reap", "--kubeconfig", spare.clusters[0].kubeconfig, ...flags]);

  const { stdout } = await until("both to expire", async () => {
    const result = await reap("--dry-run");
    return result.stdout.includes("expired: 2, failures: 0") && result;
  });
  expect(stdout).toMatch(
    /^would delete grant expired\/tower-breakglass-\w+, .*\nwould delete copy expired\/new-copy, /,
  );
  expect(await names(bindingsIn("expired"))).toHaveLength(1);

  await api.remove(`${bindingsIn("expired")}/${grant("").metadata.name}`);
  await api.create(podsIn("expired"), copy({ metadata: { ...metadata, name: "second-copy" } }));
  const refused = await until("both copies to be tried", async () => {
    const result = await reap("--dry-run");
    return result.stdout.includes("expired: 2, failures: 2") && result;
  });
  expect(refused.code).toBe(1);
  expect(refused.stderr).toMatch(/could not delete copy expired\/new-copy: .*forbidden.*\n.*expired\/second-copy/);

  const broken = join(scratchFolder(), "broken");
  writeFileSync(broken, "users: [{user: {token: hunter2}\n");
  for (const file of [broken, "no-such-file"]) {
    const { code, stderr } = await tower(["reap", "--kubeconfig", file]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(file) });
    expect(stderr).not.toContain("hunter2");
  }
});

test("a namespace that is being deleted is no finding", async () => {
  await spare.install();
  // No controller runs there, so it never goes.
  const labels = { "example/app": "going", "example/env": "prod" };
  await api.namespace("going", labels);
  await api.remove("/api/v1/namespaces/going");
  const overrides = { clusters: spare.clusters, labels: { app: "example/app", env: "example/env" } };
  await expectFindings({ "Excess rights": /app namespaces checked: 1/ }, overrides);
  await expect.poll(async () => Object.keys(await doctor(overrides))).not.toContain("Cluster spare: Flight proof");
});

test("the lab passes", async () => {
  const findings = await doctor({});
  expect(Object.entries(findings).filter(([, words]) => words.startsWith("failure"))).toEqual([]);
  expect(findings).toMatchObject({
    "Cluster dev: Identity": expect.stringContaining(lab.clusters.dev.subject),
    "Cluster prod: Identity": expect.stringContaining(lab.clusters.prod.subject),
    "Cluster prod: Flight proof": expect.stringMatching(/^ok/),
    "Cluster prod: Argo CD": "ok: The token may delete pods in these projects: default.",
    "Sign-in: Identity provider": expect.stringMatching(/^ok/),
    "Sign-in: Client credentials": expect.stringMatching(/^ok/),
    "Recordings: Object lock": "ok: Nobody can delete a new recording for 365 days.",
    "Recordings: Transparency log": expect.stringMatching(/^ok/),
  });
});

test("a cluster or a store that is away is a finding of its own", async () => {
  const [dev, store] = [await clusterThrough("dev"), await tcpProxy(lab.store.endpoint)];
  dev.cut();
  store.cut();
  const cluster = { dev: { kubeconfig: dev.kubeconfig } };
  const findings = await doctor({ cluster, store: { endpoint: store.url }, evidence: { log: null } });
  const failing = Object.keys(findings).filter((name) => findings[name].startsWith("failure"));
  expect(failing).toEqual(["Cluster dev: API server", "Recordings: Bucket"]);
  expect(Object.keys(findings)[0]).toBe(failing[0]);
  expect(findings).toMatchObject({
    "Cluster dev: API server": expect.stringMatching(/^failure: .*could not reach the cluster/),
    "Cluster prod: Policies": expect.stringMatching(/^ok/),
    "Recordings: Bucket": expect.stringMatching(/^failure: No session can start: .* is unreachable/),
    "Recordings: Transparency log": expect.stringMatching(/^warning: No transparency log is configured/),
  });
});

test("a bucket that does not lock for good is found", async () => {
  const { endpoint, admin_access_key: access_key, admin_secret_key: secret_key } = lab.store;
  const env = { MC_HOST_lab: endpoint.replace("//", `//${access_key}:${secret_key}@`), MC_CONFIG_DIR: scratchFolder() };
  const mc = (...args) => run("mc", args, { env });
  const bucket = uniqueName("doctor-");
  const lock = async (check = "Object lock") => {
    const findings = await doctor({ clusters: spare.clusters, store: { bucket, access_key, secret_key } });
    return findings[`Recordings: ${check}`];
  };
  expect(await lock("Bucket")).toMatch(/^failure: .*NoSuchBucket/);
  await mc("mb", "--with-lock", `lab/${bucket}`);
  try {
    expect(await lock()).toMatch(/^failure: The bucket reports no lock.* Fix: .*default retention of 365 days/);
    await mc("retention", "set", "--default", "governance", "365d", `lab/${bucket}`);
    expect(await lock()).toMatch(/^warning: The lock is in governance mode/);
  } finally {
    await mc("rm", "--recursive", "--force", "--versions", "--bypass", `lab/${bucket}`);
    await mc("rb", `lab/${bucket}`);
  }
});

test("logs can be turned off, and under the released chart only the new features ask for an upgrade", async () => {
  await spare.install({ logs: false });
  await expectFindings({ "Chart features": /^ok: .*has logs off/, "Flight proof": /^ok/ });
  await api.namespace("older", { ...APP_LABELS, "tower-breakglass/owner": "shop-team" });
  await api.create(podsIn("older"), pod("api"));
  const gateway = await startGateway({ clusters: spare.clusters });
  try {
    const admin = await signIn(gateway, "admin");
    const target = { cluster: "spare", namespace: "older", pod: "api", glass_broken: true };
    // This cluster has no node, so a session gets its grant and its copy and then keeps waiting.
    const expectCopyWithoutLogs = async () => {
      const { id, debug } = await admin.createSession(target);
      await expect.poll(() => names(podsIn("older"))).toContain(debug.pod);
      const { status, body } = await admin.get(`sessions/${id}/logs?container=app`);
      expect([status, body.detail]).toEqual([403, expect.stringMatching(/policies chart/)]);
      await admin.end(id);
    };
    await expectCopyWithoutLogs();

    await spare.install({}, await releasedChart());
    await expectFindings(
      {
        Policies: /^ok/,
        "Chart features": /^warning: .*too old for logs, process access in a copy.*jvm@sha256/,
      },
      { debug: { toolboxes: { jvm: { image: `jvm@sha256:${"1".repeat(64)}`, description: "jcmd" } } } },
    );
    await expectCopyWithoutLogs();
    const { id } = await admin.createSession({ ...target, process_access: true });
    expect((await admin.settled(id)).end_detail).toContain(
      "needs an upgrade of the policies chart on the cluster spare",
    );
  } finally {
    await gateway.kill();
  }
});
