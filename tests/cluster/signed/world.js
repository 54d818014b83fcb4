// A signed namespace with an app and a Secret, and someone who holds the gateway's kubeconfig and signing key.
import { createPrivateKey, createPublicKey, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { merge } from "../../support/config.js";
import { lab, makeApp, until } from "../../support/index.js";
import { commandLine, signNamespace, softPasskey } from "../../support/signed.js";
import { apiServer, bindingsIn, podsIn } from "../policies/api-server.js";
import { TOKEN_PATH, TTL, debugContainer, grant } from "../policies/objects.js";

export const PASSWORD = "sample-password-of-the-signed-app";
export const SIGNED_ROLE = { roleRef: { name: "tower-breakglass-debug-signed" } };
export const DB_MOUNT = { name: "db", mountPath: "/pod-volumes/db", readOnly: true };
export const DB_VOLUME = { name: "db", secret: { secretName: "db" } };
export const OWN_MOUNTS = [
  { name: "tower-no-token", mountPath: TOKEN_PATH, readOnly: true },
  { name: "tower-tmp", mountPath: "/tmp" },
];
export const OWN_VOLUMES = OWN_MOUNTS.map(({ name }) => ({ name, emptyDir: {} }));

export const accountOf = (subject) => `${lab.oidc.issuer}#${subject}`;
export const newId = () => randomBytes(6).toString("hex");

/** The app's pods have one of everything that a copy's statement spells out. */
function appOptions() {
  const object = (kind, name, rest) => ({ apiVersion: "v1", kind, metadata: { name }, ...rest });
  const fields = { items: [{ path: "labels", fieldRef: { fieldPath: "metadata.labels" } }] };
  const password = [{ key: "password", path: "password" }];
  const sources = [
    { secret: { name: "db", items: password } },
    { configMap: { name: "app" } },
    { downwardAPI: fields },
  ];
  const volumes = [
    DB_VOLUME,
    { name: "settings", configMap: { name: "app", items: [{ key: "mode", path: "mode" }] } },
    { name: "all", projected: { sources } },
    { name: "fields", downwardAPI: fields },
    { name: "scratch", emptyDir: {} },
  ];
  const onLinux = { matchExpressions: [{ key: "kubernetes.io/os", operator: "In", values: ["linux", "other"] }] };
  const notThere = { matchFields: [{ key: "metadata.name", operator: "NotIn", values: ["no-such-node"] }] };
  return {
    cluster: "prod",
    replicas: 2,
    podLabels: { tier: "backend" },
    objects: [
      object("Secret", "db", { stringData: { password: PASSWORD } }),
      object("ConfigMap", "app", { data: { mode: "live" } }),
      object("ServiceAccount", "deployer"),
      {
        ...object("NetworkPolicy", "backend", { spec: { podSelector: { matchLabels: { tier: "backend" } } } }),
        apiVersion: "networking.k8s.io/v1",
      },
    ],
    container: { volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `/etc/app/${name}` })) },
    podSpec: {
      volumes,
      hostname: "api",
      hostAliases: [{ ip: "192.0.2.1", hostnames: ["db.example.test", "db"] }],
      dnsConfig: { searches: ["example.test"], options: [{ name: "ndots", value: "2" }, { name: "edns0" }] },
      nodeSelector: { "kubernetes.io/os": "linux" },
      tolerations: [{ key: "dedicated", operator: "Equal", value: "ledger", effect: "NoSchedule" }],
      affinity: {
        nodeAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [onLinux, notThere] },
          preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: onLinux }],
        },
      },
      securityContext: {
        fsGroup: 2000,
        supplementalGroups: [3000],
        seLinuxOptions: { level: "s0:c1,c2" },
        sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "80" }],
      },
    },
  };
}

/** @param {string} origin where the passkeys were made */
export async function makeWorld(origin) {
  const app = await makeApp(appOptions());
  const { namespace } = app;
  const { gateway_kubeconfig: kubeconfig, subject } = lab.clusters.prod;
  const [admin, thief] = [apiServer(lab.clusters.prod), apiServer({ kubeconfig, subject })];

  const person = (name, rest = {}) => {
    const entry = { name, account: accountOf(name), email: `${name}@example.test`, apps: [app.app], ...rest };
    return { ...softPasskey(origin), ...entry };
  };
  const listed = {
    teammate: person("teammate"),
    owner: person("owner"),
    ownersOtherAccount: person("twin", { email: "Owner@Example.Test" }),
    admin: person("admin", { breakGlass: true }),
    ofAnotherApp: person("other", { apps: [`${app.app}-other`] }),
    leaver: person("leaver"),
  };
  const list = await signNamespace(namespace, Object.values(listed));
  const privateKey = createPrivateKey(readFileSync(lab.signing_key));
  const signingKey = softPasskey(origin, { privateKey, publicKey: createPublicKey(privateKey) });

  // Nothing stops the thief from making a grant with two made-up names.
  await thief.create(bindingsIn(namespace), grant(subject, SIGNED_ROLE));
  const [pod, sibling] = await Promise.all(
    app.pods.map((name) => admin.must({ path: `${podsIn(namespace)}/${name}` })),
  );

  /** What the teammate has signed: the owner may read the volume `db` of the first pod. */
  const statement = (mode, id, patch = {}) => ({
    version: 1,
    cluster: "prod",
    namespace,
    app: app.app,
    session: id,
    requester: accountOf("owner"),
    requester_email: "owner@example.test",
    glass_broken: false,
    mode,
    pod: pod.metadata.name,
    pod_uid: pod.metadata.uid,
    container: "app",
    process_access: false,
    download: false,
    user: 65532,
    group: 65532,
    service_account: "default",
    image: lab.debug_image,
    minutes: 15,
    gateway_key: "09".padEnd(64, "0"),
    start_by: Math.floor(Date.now() / 1000) + 600,
    volumes: [{ name: "db", source: "secret:db" }],
    copy: mode === "copy" ? [`name=api-debug-${id}`, "dns-policy=ClusterFirst"] : [],
    ...patch,
  });

  /** The debug container for a signed statement. `args` changes its command line, and `container` the rest. */
  function shell(mode, { id, stated, signer = listed.teammate, sign, args = (all) => all, container = {} }) {
    const signed = (sign ?? signer.signStatement)(statement(mode, id, stated));
    const volumeMounts = mode === "copy" ? [DB_MOUNT, ...OWN_MOUNTS] : [DB_MOUNT];
    return merge(debugContainer({ name: `debug-${id}`, args: args(commandLine(signed)), volumeMounts }), container);
  }

  /** The request that creates a held copy. */
  function copy({ id = newId(), metadata = {}, spec = {}, others = [], ...rest } = {}) {
    const honest = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: {
        name: `api-debug-${id}`,
        labels: { "tower-breakglass/copy": "true", "tower-breakglass/session": id, [TTL]: "30m" },
        annotations: { "tower-breakglass/source": pod.metadata.name },
      },
      spec: {
        activeDeadlineSeconds: 1800,
        terminationGracePeriodSeconds: 1,
        restartPolicy: "Never",
        automountServiceAccountToken: false,
        readinessGates: [{ conditionType: "tower-breakglass/serves-traffic" }],
        containers: [shell("copy", { id, ...rest }), ...others],
        volumes: [DB_VOLUME, ...OWN_VOLUMES],
      },
    };
    return { method: "POST", path: podsIn(namespace), body: merge(honest, { metadata, spec }) };
  }

  /** The request that adds a debug container to the pod `into`. */
  function live({ id = newId(), into = pod.metadata.name, others = [], ...rest } = {}) {
    const body = { spec: { ephemeralContainers: [shell("live", { id, ...rest }), ...others] } };
    return { method: "PATCH", path: `${podsIn(namespace)}/${into}/ephemeralcontainers`, body };
  }

  const dryRun = (request) => thief.send({ ...request, path: `${request.path}?dryRun=All` });
  await until("the thief's grant to work", async () => !(await dryRun(copy())).message.includes("forbidden: User"));

  return {
    app,
    admin,
    thief,
    list,
    listed,
    signingKey,
    pod,
    sibling,
    copy,
    live,
    dryRun,
    /** Gives the state in which a pod's debug container ends. */
    terminated: (name) =>
      until(`the debug container of ${name} to exit`, async () => {
        const { status } = await thief.must({ path: `${podsIn(namespace)}/${name}` });
        return status.containerStatuses?.[0].state.terminated;
      }),
    async remove() {
      await app.remove();
      await list.close();
    },
  };
}
