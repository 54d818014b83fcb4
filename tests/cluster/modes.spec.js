// What each mode and option lets a shell see, on real pods.
import { expect, test } from "@playwright/test";
import { apply, canI, kubeGet, kubectl, signIn, until } from "../support/index.js";
import { observeApiServer } from "./modes/api-server.js";
import { IDLE, barePod, cleanedUp, engineer, getPod, podWhere, script, shell, stage, start } from "./modes/stage.js";
import { mutatingWebhook } from "./modes/webhook.js";

const TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

const make = stage();
let gateway;
/** In a restricted namespace, with seccomp set per container. Each live session takes one of its pods. */
let shop;

test.beforeAll(async () => {
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "payments" },
    stringData: { key: "live_k3y", other: "0ther" },
  };
  const projected = { sources: [{ serviceAccountToken: { audience: "sts.example", path: "token" } }] };
  [gateway, shop] = await Promise.all([
    make.gateway(),
    make.app({
      replicas: 2,
      labels: { "pod-security.kubernetes.io/enforce": "restricted" },
      objects: [secret],
      podSpec: {
        volumes: [
          { name: "payments", secret: { secretName: "payments" } },
          { name: "aws-iam-token", projected },
          { name: "scratch", emptyDir: {} },
        ],
      },
      container: {
        env: [{ name: "PAYMENTS_KEY", valueFrom: { secretKeyRef: { name: "payments", key: "key" } } }],
        volumeMounts: [
          { name: "payments", mountPath: "/etc/key", subPath: "key" },
          { name: "aws-iam-token", mountPath: "/var/run/secrets/eks" },
          { name: "scratch", mountPath: "/tmp" },
        ],
      },
    }),
  ]);
});

async function expectHardened({ run }) {
  expect(await run("echo $(id -u):$(id -g)")).toBe("65532:65532");
  expect(await run("touch /file")).toContain("Read-only file system");
  expect(await run(`cat ${TOKEN}`)).toContain("No such file");
  expect(await run("grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status | xargs")).toBe(
    "CapEff: 0000000000000000 NoNewPrivs: 1 Seccomp: 2",
  );
  // The supervisor has the shell's user, and holds the stream's keys.
  expect(await run("cat /proc/$PPID/environ; ls /proc/$PPID/fd/")).toMatch(/Permission denied[^]*Permission denied/);
  expect(await run("env; ps; ls /pod-volumes")).not.toMatch(/live_k3y|httpd|payments/);
}

test("a copy runs the app beside a hardened shell, and a held copy runs only the shell", async () => {
  const before = await getPod(shop, shop.pod);
  const [running, held] = await Promise.all([
    shell(gateway, shop.target),
    shell(gateway, { ...shop.target, hold: true, volume_access: true }),
  ]);
  await expectHardened(running);
  await expect.poll(() => running.run("curl -s localhost:8080")).toBe("ok");
  expect(await running.run("echo kept > /tmp/note; cat /tmp/note")).toBe("kept");
  expect(running.told).toContain(
    "The app's code runs again in the copy, as the ServiceAccount default and with the Secret payments",
  );

  expect(held.told).toContain("None of the app's code runs");
  expect((await held.pod()).spec.containers.map(({ name }) => name)).toEqual([`debug-${held.id}`]);
  expect(await held.run("echo /pod-volumes/* /pod-volumes/scratch/*")).toBe(
    "/pod-volumes/payments /pod-volumes/scratch /pod-volumes/scratch/*",
  );
  expect(await held.run(`curl -s ${before.status.podIP}:8080`)).toBe("ok");

  const listed = await running.client.get(`environments/dev/${shop.namespace}`);
  expect(listed.body.pods.map(({ name }) => name)).toEqual(shop.pods);
  await Promise.all([running.end(), held.end()]);
  expect((await getPod(shop, shop.pod)).spec).toEqual(before.spec);
  await expect.poll(() => canI("dev", ["create", "pods", "--subresource", "attach", "-n", shop.namespace])).toBe(false);
});

test("a live shell reaches the app's processes and volumes only when asked, and as it was told", async () => {
  const live = { ...shop.target, mode: "live" };
  const [plain, full] = await Promise.all([
    shell(gateway, live),
    shell(gateway, { ...live, pod: shop.pods[1], process_access: true, volume_access: true }),
  ]);
  await expectHardened(plain);
  expect(await plain.run("curl -s localhost:8080")).toBe("ok");
  expect((await plain.pod()).metadata.annotations).toBeUndefined();

  expect(full.told).toContain("with the Secret payments, and can write to the app's writable files and signal it");
  expect(await full.run("echo $(id -u):$(id -g)")).toBe("1000:1000");
  expect(await full.run("tr '\\0' '\\n' < /proc/1/environ | grep PAYMENTS")).toBe("PAYMENTS_KEY=live_k3y");
  expect(await full.run(`test -s /proc/1/root${TOKEN} && echo readable`)).toBe("readable");
  expect(await full.run("echo changed > /proc/1/root/tmp/index.html; curl -s localhost:8080")).toBe("changed");

  expect(full.told).toContain("The app sees only the subPath key; the session sees the whole volume");
  expect(await full.run("echo /pod-volumes/*")).toBe("/pod-volumes/payments /pod-volumes/scratch");
  expect(await full.run("cat /pod-volumes/payments/other /pod-volumes/scratch/index.html")).toBe("0therchanged");
  expect(await full.run("touch /pod-volumes/scratch/file")).toContain("Read-only file system");
  await Promise.all([plain.end(), full.end()]);
});

test("a root app shows only its process list, and a pod that shares processes needs the opt-in", async () => {
  const app = await make.app({ replicas: 0 });
  const containers = [script("app", IDLE, { securityContext: { runAsUser: 0 } })];
  await apply(
    "dev",
    barePod(app.namespace, "root", { containers }),
    barePod(app.namespace, "shared", { containers, shareProcessNamespace: true }),
  );
  await Promise.all(["root", "shared"].map((pod) => podWhere(app, pod, ({ status }) => status.phase === "Running")));
  const live = { ...app.target, mode: "live" };

  const refused = await (await engineer(gateway)).tryCreateSession({ ...live, pod: "shared" });
  expect([refused.status, refused.body.field]).toEqual([422, "process_access"]);
  expect(refused.body.detail).toContain("the pod shares processes between its containers");
  expect((await getPod(app, "shared")).spec.ephemeralContainers).toBeUndefined();

  const look = async (pod) => {
    const session = await shell(gateway, { ...live, pod, process_access: true });
    expect(session.told).toContain("only the process list is visible");
    expect(await session.run("ps")).toContain("sleep 3600");
    expect(await session.run("cat /proc/1/environ")).toContain("Permission denied");
    const { cleanup } = await session.end();
    expect(cleanup.pod_left).toBe(true);
    expect(cleanup.notes.map(({ text }) => text)).toContainEqual(
      expect.stringContaining("no controller is known to replace it"),
    );
  };
  await Promise.all([look("root"), look("shared")]);
});

test("previews and infrastructure services get their tiers from the cluster, as the policies do", async () => {
  const [preview, tier] = ["tower-breakglass/preview", "tower-breakglass/tier"];
  const client = await signIn(gateway, "owner");
  const tierOf = async ([cluster, labels]) => {
    const app = await make.app({ cluster, labels, replicas: 0 });
    await apply(cluster, barePod(app.namespace, "api", { containers: [script("app", IDLE)], schedulerName: "nobody" }));
    const { client, session } = await start(gateway, { ...app.target, pod: "api", hold: true });
    // The policies have admitted the grant and the copy, with an approver only where Tower asked for one.
    await client.waitForSession(session.id, "active");
    await client.end(session.id);
    return [session.tier, session.approval !== null];
  };
  const cases = [
    ["dev", { [preview]: "true", [tier]: "flight" }],
    ["dev", {}],
    ["dev", { [tier]: "staging" }],
    ["prod", { [preview]: "true", [tier]: "ground" }],
  ];
  expect(await Promise.all(cases.map(tierOf))).toEqual([
    ["ground", false],
    ["ground", false],
    ["flight", true],
    ["flight", true],
  ]);
  const ingress = await (await signIn(gateway, "admin")).get("environments/prod/ingress");
  expect(ingress.body.environment.tier).toBe("flight");

  for (const namespace of ["kube-system", "nowhere"]) {
    const refused = await client.tryCreateSession({ cluster: "dev", namespace, pod: "api" });
    expect(refused.status).toBe(404);
    expect(refused.body.detail).toContain(`has no namespace ${namespace} with the labels tower-breakglass/app and`);
  }
});

test("a credential that a webhook adds never reaches a shell", async () => {
  const app = await make.app();
  const token = { name: "aws-iam-token", projected: { sources: [{ serviceAccountToken: { path: "token" } }] } };
  const additions = {
    // The policy lets the first two through, so they are the gateway's to refuse.
    "gave the debug container the variable VAULT_TOKEN": [
      { op: "add", path: "/spec/containers/0/env/-", value: { name: "VAULT_TOKEN", value: "s.sample" } },
    ],
    "gave the debug container the volume robot": [
      { op: "add", path: "/spec/volumes/-", value: { name: "robot", secret: { secretName: "robot" } } },
      {
        op: "add",
        path: "/spec/containers/0/volumeMounts/-",
        value: { name: "robot", mountPath: "/pod-volumes/robot", readOnly: true },
      },
    ],
    "a debug container mounts no token volume": [
      { op: "add", path: "/spec/volumes/-", value: token },
      { op: "add", path: "/spec/containers/0/volumeMounts/-", value: { name: token.name, mountPath: "/eks" } },
    ],
  };
  let patch = [];
  make.afterwards(await mutatingWebhook(app, () => patch));
  for (const [words, addition] of Object.entries(additions)) {
    patch = addition;
    const { client, id } = await start(gateway, { ...app.target, hold: true });
    const session = await cleanedUp(client, id);
    expect([session.end_reason, session.active_at]).toEqual(["failed_to_start", null]);
    expect(session.end_detail).toContain(words);
  }
});

test("a flood of output ends the session before the pod can be evicted", async () => {
  const app = await make.app({ container: { resources: { limits: { "ephemeral-storage": "5Mi" } } } });
  // The pod is the last ready one, so it is kept, and the first session's log with it.
  for (const kibibytes of [1280, 640]) {
    const live = await shell(gateway, { ...app.target, mode: "live" });
    expect(live.told).toContain(`the session ends when that log reaches ${kibibytes} KiB`);
    live.terminal.type("cat /dev/urandom\r");
    expect((await cleanedUp(live.client, live.id)).end_reason).toBe("size_limit");
    // The kubelet measures only now and then, so a pod that is still running would prove little by itself.
    const log = await kubectl("dev", ["logs", app.pod, "-n", app.namespace, "-c", `debug-${live.id}`, "--timestamps"]);
    expect(log.length).toBeLessThanOrEqual(kibibytes * 1024);
    expect(live.terminal.bytes).toBeGreaterThan((kibibytes * 1024) / 2);
  }
  expect((await getPod(app, app.pod)).status.phase).toBe("Running");
});

test("calls to the API server follow sessions, not open pages", async () => {
  const api = await observeApiServer("dev");
  make.afterwards(api.close);
  const observed = await make.gateway({ cluster: { dev: { kubeconfig: api.kubeconfig } }, times: { stop_timeout: 1 } });
  const client = await engineer(observed);
  const pods = `/api/v1/namespaces/${shop.namespace}/pods`;

  const began = Date.now();
  const pages = await Promise.all(Array.from({ length: 60 }, () => client.get(`environments/dev/${shop.namespace}`)));
  expect(new Set(pages.map(({ status }) => status))).toEqual(new Set([200]));
  const reads = api.calls.filter(({ path }) => path === pods).length;
  expect(reads).toBeLessThanOrEqual(1 + (Date.now() - began) / 2000);

  const session = await client.createSession({ ...shop.target, pod: (await shop.ready())[0], hold: true });
  await until("the copy", () => kubeGet("dev", ["pod", session.debug.pod, "-n", shop.namespace]));
  await client.end(session.id);
  const writes = api.calls.filter(({ method, path }) => method !== "GET" && path.includes(shop.namespace));
  expect([...new Set(writes.map(({ method, path }) => `${method} ${path.split(`${shop.namespace}/`)[1]}`))]).toEqual([
    "POST rolebindings",
    "POST pods",
    `DELETE pods/${session.debug.pod}`,
    `DELETE rolebindings/tower-breakglass-${session.id}`,
  ]);
});
