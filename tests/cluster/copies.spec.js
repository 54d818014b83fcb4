// Copies of pods that are broken, or that hold something which a second pod must not take.
import { expect, test } from "@playwright/test";
import { apply, kubeGet, kubectl, signIn, uniqueName, until } from "../support/index.js";
import { observeApiServer } from "./modes/api-server.js";
import { TRAITS, awkwardPod, pick } from "./modes/awkward.js";
import { IDLE, barePod, cleanedUp, engineer, fillQuota, podWhere, script, shell, stage, start } from "./modes/stage.js";

const PODS_PER_CLUSTER = process.env.TOWER_FAULTS === "all" ? 160 : 24;
const AT_ONCE = 8;

const make = stage();
let gateway;
test.beforeAll(async () => (gateway = await make.gateway()));

/** Binds the claim to a new folder on the lab's node. */
async function claim({ cluster, namespace }, name) {
  const volumeName = uniqueName("test-");
  const size = { storage: "1Mi" };
  const common = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
  const hostPath = { path: `/run/${volumeName}`, type: "DirectoryOrCreate" };
  await apply(
    cluster,
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: volumeName },
      spec: { ...common, capacity: size, hostPath },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace },
      spec: { ...common, volumeName, resources: { requests: size } },
    },
  );
  make.afterwards(() => kubectl(cluster, ["delete", "persistentvolume", volumeName, "--wait=false"]));
  await kubectl(cluster, [
    "wait",
    `pvc/${name}`,
    "-n",
    namespace,
    "--for=jsonpath={.status.phase}=Bound",
    "--timeout=90s",
  ]);
}

/** Creates pods that no node will run, so that a test can say what has become of them. */
async function createUnscheduled({ cluster, namespace }, pods) {
  const overhead = { podFixed: { cpu: "10m" } };
  const sandbox = { apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", metadata: { name: "tower-test-sandbox" } };
  await apply(cluster, { ...sandbox, handler: "runc", overhead });
  const list = (items) => ({ input: { apiVersion: "v1", kind: "List", items } });
  await kubectl(cluster, ["create", "--filename", "-"], list(pods));
  make.afterwards(async () => {
    for (const { metadata } of pods.filter((pod) => pod.metadata.finalizers)) {
      await kubectl(cluster, [
        "patch",
        "pod",
        metadata.name,
        "-n",
        namespace,
        "-p",
        '{"metadata":{"finalizers":null}}',
      ]);
    }
    await kubectl(cluster, ["delete", "runtimeclass", sandbox.metadata.name]);
  });
  const statuses = pods
    .filter(({ status }) => status)
    .map(({ metadata: { name }, status }) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, namespace },
      status,
    }));
  await kubectl(
    cluster,
    ["apply", "--server-side", "--subresource=status", "--force-conflicts", "-f", "-"],
    list(statuses),
  );
}

for (const [cluster, first] of [
  ["dev", 0],
  ["prod", PODS_PER_CLUSTER],
]) {
  test(`the API server of ${cluster} and its policies admit a copy of any awkward pod`, async () => {
    test.setTimeout(PODS_PER_CLUSTER * 10_000);
    const [app, api] = await Promise.all([
      make.app({ cluster, replicas: 0 }),
      observeApiServer(cluster, { dryRunPods: true }),
    ]);
    make.afterwards(api.close);
    const extra = { metadata: { namespace: app.namespace }, spec: { schedulerName: "nobody" } };
    const cases = Array.from({ length: PODS_PER_CLUSTER }, (_, n) => awkwardPod(first + n, extra));
    expect(new Set(cases.flatMap(({ traits }) => traits))).toEqual(new Set(TRAITS));
    const [dryRunning] = await Promise.all([
      make.gateway({ cluster: { [cluster]: { kubeconfig: api.kubeconfig } }, times: { stop_timeout: 1 } }),
      claim(app, "data"),
      createUnscheduled(
        app,
        cases.map(({ pod }) => pod),
      ),
    ]);
    const teammate = await signIn(dryRunning, "teammate");

    const copyEach = async () => {
      const client = await engineer(dryRunning);
      for (let next; (next = cases.pop());) {
        const pod = next.pod.metadata.name;
        const fields = {
          ...app.target,
          pod,
          hold: pick(4, "hold", pod) === 0,
          volume_access: pick(2, "volumes", pod) === 0,
        };
        let reply = await client.tryCreateSession(fields);
        if (cluster === "prod" && reply.status === 422) {
          expect(reply.body.detail).toContain("only copied with the app held");
          reply = await client.tryCreateSession({ ...fields, hold: true });
        }
        expect(reply.status, reply.text).toBe(201);
        const { id, state, options } = reply.body;
        if (state === "requested") await teammate.act(id, "approve").then(() => client.act(id, "start"));
        // After a dry run there is no pod, and that is the only thing that the gateway may find wrong.
        const ended = await client.waitForSession(id, (session) => session.cleanup.done);
        const about = `${JSON.stringify(options)} of a pod with ${next.traits.join(", ")}: ${ended.end_detail}`;
        expect.soft(ended.end_reason, about).toBe("pod_gone");
        expect
          .soft(
            api.calls.some(({ answer }) => answer?.metadata.name === ended.debug.pod),
            about,
          )
          .toBe(true);
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, copyEach));
  });
}

test("a pod that crashes, is stuck in init or has finished still gives a shell", async () => {
  const app = await make.app({ replicas: 0 });
  const { cluster, namespace } = app;
  const longName = `finished.${"very-long.".repeat(12)}name`;
  await apply(
    cluster,
    barePod(namespace, "crashing", { containers: [script("app", "exit 1")] }),
    barePod(namespace, "stuck", {
      initContainers: [script("migrate", `echo migrating > /dev/shm/state; ${IDLE}`)],
      containers: [script("app", IDLE)],
    }),
    barePod(namespace, "no-secret", {
      containers: [script("app", IDLE, { volumeMounts: [{ name: "keys", mountPath: "/keys" }] })],
      volumes: [{ name: "keys", secret: { secretName: "missing" } }],
    }),
    barePod(namespace, longName, { restartPolicy: "Never", containers: [script("app", "true")] }),
  );
  const look = async (pod, reached, command, output) => {
    await podWhere(app, pod, ({ status }) => reached(status));
    const copy = await shell(gateway, { ...app.target, pod });
    await expect.poll(() => copy.run(command)).toBe(output);
    expect((await copy.end()).end_reason).toBe("ended_by_person");
  };
  await Promise.all([
    look("crashing", (status) => status.containerStatuses?.[0].restartCount > 0, "id -u", "65532"),
    look("stuck", (status) => status.initContainerStatuses?.[0].state.running, "cat /dev/shm/state", "migrating"),
    look("no-secret", (status) => status.containerStatuses, "id -u", "65532"),
    look(longName, (status) => status.phase === "Succeeded", "id -u", "65532"),
  ]);
});

test("a copy takes neither the pod's host port nor its disk, runs no hook, and reads the pod's labels", async () => {
  const app = await make.app({ replicas: 0 });
  await claim(app, "data");
  const serve = `mkdir /www; echo "$SHARD $(grep shard /info/labels)" > /www/labels
    if hostname >> /data/writers; then echo wrote; else echo read-only; fi > /www/disk
    trap exit TERM; httpd -f -p 8080 -h /www & wait`;
  const container = script("app", serve, {
    ports: [{ containerPort: 8080, hostPort: 20000 + pick(10000, app.namespace) }],
    env: [{ name: "SHARD", valueFrom: { fieldRef: { fieldPath: "metadata.labels['shard']" } } }],
    lifecycle: { postStart: { exec: { command: ["touch", "/dev/shm/registered"] } } },
    volumeMounts: [
      { name: "data", mountPath: "/data" },
      { name: "info", mountPath: "/info" },
    ],
  });
  const spec = {
    initContainers: [script("tunnel", `touch /dev/shm/tunnel; ${IDLE}`, { restartPolicy: "Always" })],
    containers: [container],
    volumes: [
      { name: "data", persistentVolumeClaim: { claimName: "data" } },
      { name: "info", downwardAPI: { items: [{ path: "labels", fieldRef: { fieldPath: "metadata.labels" } }] } },
    ],
  };
  await apply(app.cluster, barePod(app.namespace, "db-0", spec, { labels: { shard: "7" } }));
  await podWhere(app, "db-0", ({ status }) => status.containerStatuses?.[0].ready);

  const copy = await shell(gateway, { ...app.target, pod: "db-0", volume_access: true });
  expect(copy.told).toContain("The copy cannot write to data");
  await expect.poll(() => copy.run("curl -s localhost:8080/disk")).toBe("read-only");
  expect(await copy.run("curl -s localhost:8080/labels")).toBe('7 shard="7"');
  expect(await copy.run("cat /pod-volumes/data/writers")).toBe("db-0");
  expect(await copy.run("echo /dev/shm/*")).toBe("/dev/shm/tunnel");
  await copy.end();
});

test("a copy is covered by the policies that it can be, and is neither served nor adopted", async () => {
  const policy = (name, matchLabels) => ({
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { name },
    spec: { podSelector: { matchLabels } },
  });
  const object = (kind, spec) => ({ apiVersion: "v1", kind, metadata: { name: "api" }, spec });
  const small = { cpu: "200m", memory: "64Mi" };
  const app = await make.app({
    podLabels: { role: "backend" },
    objects: [
      policy("backends", { role: "backend" }),
      policy("api-only", { app: "api" }),
      object("Service", { clusterIP: "None", selector: { app: "api" }, publishNotReadyAddresses: true }),
      // Below what Tower asks for its container.
      object("LimitRange", { limits: [{ type: "Container", max: small, default: small }] }),
    ],
  });
  const copy = await shell(gateway, app.target);
  const { metadata, spec } = await copy.pod();
  expect(metadata.labels.role).toBe("backend");
  expect(metadata.ownerReferences).toBeUndefined();
  expect(copy.told).toContain("not covered by the NetworkPolicy api-only,");
  expect(spec.containers[0].resources.limits).toEqual(small);
  const selected = await kubeGet(app.cluster, ["pods", "-n", app.namespace, "-l", "app=api"]);
  expect(selected.items.map((pod) => pod.metadata.name)).toEqual([app.pod]);
  await copy.end();
});

test("a copy that cannot start says why in the cluster's words, and leaves nothing", async () => {
  const [full, nowhere, hasty] = await Promise.all([
    make.app(),
    make.app({ podSpec: { nodeSelector: { disk: "none" } }, wait: false }),
    make.gateway({ times: { start_timeout: 15 } }),
  ]);
  const listPods = async () => (await kubeGet(nowhere.cluster, ["pods", "-n", nowhere.namespace])).items[0];
  nowhere.target.pod = (await until("the pod that no node takes", listPods)).metadata.name;
  await fillQuota(full, 1);
  const fails = async ({ target }, words, through = gateway) => {
    const { client, id } = await start(through, target);
    const session = await cleanedUp(client, id);
    expect(session.end_reason).toBe("failed_to_start");
    expect(session.end_detail).toContain(words);
  };
  await Promise.all([
    fails(full, "exceeded quota: full"),
    fails(nowhere, "The shell had not started after 15 seconds. Unschedulable: 0/1 nodes are available", hasty),
  ]);
});
