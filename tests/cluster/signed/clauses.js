// For each clause of the policy `signed-approvals`: requests that differ from what was signed, and honest ones.
import { lab } from "../../support/index.js";
import { softPasskey } from "../../support/signed.js";
import { PROCESS_ACCESS, appContainer } from "../policies/objects.js";
import { DB_MOUNT, DB_VOLUME, OWN_VOLUMES, accountOf, newId } from "./world.js";

/** The session that the first pod's annotation gives process access to. The thief can write that annotation. */
export const ANNOTATED = "annotated234";

/**
 * @param {Awaited<ReturnType<typeof import("./world.js").makeWorld>>} world
 * @param {any} heldCopy a copy that exists
 */
export const clauses = (world, heldCopy) => [
  ...commandLine(world),
  ...signer(world),
  ...container(world),
  ...target(world, heldCopy),
  ...copies(world),
];

/** Each case in both modes. */
function inBothModes({ copy, live }, cases) {
  return Object.fromEntries(
    Object.entries(cases).flatMap(([label, change]) => [
      [`${label}, in a copy`, copy(change)],
      [`${label}, live`, live(change)],
    ]),
  );
}

/** Gives a row of the table from cases that apply to both modes. */
const row = (world, clause, refused, admitted = { "what was signed": {} }) => ({
  clause,
  refused: inBothModes(world, refused),
  admitted: inBothModes(world, admitted),
});

function commandLine(world) {
  const { copy, live } = world;
  const own = appContainer({ name: "own", command: ["sh"] });
  const plain = [`--gateway-key=${"09".padEnd(64, "0")}`, "--deadline=60", "--patience=60"];
  return [
    {
      clause: "one container at a time",
      refused: {
        "a container of one's own": copy({ others: [own] }),
        "an init container": copy({ spec: { initContainers: [own] } }),
        "a second debug container": live({ others: live().body.spec.ephemeralContainers }),
      },
      admitted: { "a held copy": copy(), "a live session": live() },
    },
    row(world, "start with a signed statement", {
      "the command line of an unsigned session": { args: () => plain },
      "no arguments": { args: () => [] },
      "the file reader": { args: (all) => ["--read=/pod-volumes/db/password", ...all] },
      "another version": { stated: { version: 2 } },
    }),
    row(
      world,
      "each of its arguments once",
      {
        "a second key": { args: (all) => [...all, plain[0]] },
        "a repeated argument": { args: (all) => all.toSpliced(2, 0, all[1]) },
        "an added argument": { args: (all) => [...all, "--wait"] },
        "two arguments swapped": { args: (all) => all.with(1, all[2]).with(2, all[1]) },
        "no signature": { args: (all) => all.filter((one) => !one.startsWith("--signature=")) },
      },
      { "a limit on the log": { args: (all) => [...all, "--log-bytes=1000000"] } },
    ),
    row(
      world,
      "has no $",
      { "a variable": { args: (all) => all.with(5, "--requester=$(HOME)") } },
      { "an escaped one": { stated: { requester: accountOf("$(HOME)%") } } },
    ),
  ];
}

function signer(world) {
  const { listed, signingKey } = world;
  const { origin } = listed.teammate;
  const glass = (name) => ({ glass_broken: true, requester: accountOf(name), requester_email: "" });
  const elsewhere = (all) =>
    all.map((one) => one.replace(`--signer-origin=${origin}`, "--signer-origin=https://other.test"));
  return [
    row(world, "signedApprovals.approvers", {
      "a key that is not listed": { signer: softPasskey(origin) },
      "the gateway's signing key": { signer: signingKey },
      "a listed key with another origin": { args: elsewhere },
    }),
    row(world, "listed for this namespace's app", { "another app's approver": { signer: listed.ofAnotherApp } }),
    row(
      world,
      "someone other than the requester",
      {
        "the requester's own key": { signer: listed.owner, stated: { requester_email: "" } },
        "their other account's key": { signer: listed.ownersOtherAccount },
      },
      {
        "that key for another requester": { signer: listed.owner, stated: { requester: "other", requester_email: "" } },
      },
    ),
    row(
      world,
      "whoever breaks the glass",
      {
        "an owner": { signer: listed.owner, stated: glass("owner") },
        "an admin's key for someone else": { signer: listed.admin, stated: glass("owner") },
      },
      { "an admin": { signer: listed.admin, stated: glass("admin") } },
    ),
  ];
}

function container(world) {
  const { copy, live } = world;
  const set = (container) => ({ container });
  const mounting = (mount) => set({ volumeMounts: [{ ...DB_MOUNT, ...mount }] });
  const fromName = { valueFrom: { fieldRef: { fieldPath: "metadata.name" } } };
  const withDb = (volume) => copy({ spec: { volumes: [{ name: "db", ...volume }, ...OWN_VOLUMES] } });
  const asUser = (runAsUser, runAsGroup, stated = {}) => ({
    id: ANNOTATED,
    stated: { process_access: true, user: 1000, group: 1000, ...stated },
    container: { targetContainerName: "app", securityContext: { runAsUser, runAsGroup } },
  });
  const gpu = { limits: { "example.test/gpu": "1" } };
  return [
    row(world, "this cluster, namespace and app", {
      "another cluster's statement": { stated: { cluster: "dev" } },
      "another namespace's": { stated: { namespace: "shop-prod" } },
      "another app's": { stated: { app: "shop" } },
    }),
    row(world, "this container's session", { "another session's statement": { stated: { session: newId() } } }),
    {
      clause: "this mode",
      refused: { "a copy": copy({ stated: { mode: "live" } }), "a live session": live({ stated: { mode: "copy" } }) },
      admitted: { "a copy": copy() },
    },
    row(
      world,
      "this image",
      { "a toolbox": set({ image: lab.toolbox_image }), "an older image": set({ image: lab.released_debug_image }) },
      { "a signed toolbox": { stated: { image: lab.toolbox_image }, container: { image: lab.toolbox_image } } },
    ),
    {
      clause: "this ServiceAccount",
      refused: {
        "another for the copy": copy({ spec: { serviceAccountName: "deployer" } }),
        "another than the live pod's": live({ stated: { service_account: "deployer" } }),
      },
      admitted: {
        "a signed one": copy({ stated: { service_account: "deployer" }, spec: { serviceAccountName: "deployer" } }),
      },
    },
    {
      clause: "this user and group",
      refused: { "another user": live(asUser(1001, 1000)), "another group": live(asUser(1000, 1001)) },
      admitted: { "the signed ones": live(asUser(1000, 1000)) },
    },
    {
      clause: "a signed debug container sets no field",
      refused: {
        ...inBothModes(world, {
          "a working directory": set({ workingDir: "/pod-volumes/db" }),
          "an SELinux level": set({ securityContext: { seLinuxOptions: { level: "s0" } } }),
        }),
        "a port": copy(set({ ports: [{ containerPort: 8080 }] })),
        "a device": copy(set({ resources: gpu })),
      },
      admitted: { "a memory limit": copy(set({ resources: { limits: { memory: "64Mi" } } })) },
    },
    row(world, "the default termination message", {
      "a Secret's file as the message": set({ terminationMessagePath: "/pod-volumes/db/password" }),
      "the log as the message": set({ terminationMessagePolicy: "FallbackToLogsOnError" }),
    }),
    {
      clause: "no variable but Tower's own",
      refused: inBothModes(world, {
        "another shell": set({ env: [{ name: "SHELL", value: "/usr/bin/env" }] }),
        "a preloaded library": set({ env: [{ name: "LD_PRELOAD", value: "/pod-volumes/db/password" }] }),
        "another home": set({ env: [{ name: "HOME", value: "/pod-volumes/db" }] }),
        "a field's value": set({ env: [{ name: "TOWER_MEMORY_SHARE", ...fromName }] }),
      }),
      admitted: {
        "a copy's home": copy(set({ env: [{ name: "HOME", value: "/tmp" }] })),
        "a share of memory": live(set({ env: [{ name: "TOWER_MEMORY_SHARE", value: "1000000" }] })),
      },
    },
    {
      clause: "mounts each volume whole",
      refused: {
        "a subPath": copy(mounting({ subPath: "password" })),
        "a subPathExpr": copy(mounting({ subPathExpr: "a" })),
      },
      admitted: { "the whole volume": copy(mounting({})) },
    },
    {
      clause: "these volumes and their sources",
      refused: {
        ...inBothModes(world, {
          "a volume where none was signed": { stated: { volumes: [] } },
          "all of a Secret where one key was signed": {
            stated: { volumes: [{ name: "db", source: "secret:db(host)" }] },
          },
        }),
        "another volume of the live pod": live(mounting({ name: "settings", mountPath: "/pod-volumes/settings" })),
        "another Secret under the signed name": withDb({ secret: { secretName: "other" } }),
        "a ConfigMap of that name": withDb({ configMap: { name: "db" } }),
        "a projection of two Secrets": withDb({
          projected: { sources: [{ secret: { name: "db" } }, { secret: { name: "b" } }] },
        }),
      },
      admitted: inBothModes(world, {
        "no volume": { stated: { volumes: [] }, container: { volumeMounts: [] }, spec: { volumes: [] } },
      }),
    },
  ];
}

function target({ live, sibling }, heldCopy) {
  const seeing = { id: ANNOTATED, container: { targetContainerName: "app" } };
  const of = ({ metadata }) => ({ into: metadata.name, stated: { pod: metadata.name, pod_uid: metadata.uid } });
  return [
    {
      clause: "this pod and its UID",
      refused: {
        "a sibling": live({ into: sibling.metadata.name }),
        "a later pod of the signed name": live({ stated: { pod_uid: sibling.metadata.uid } }),
      },
      admitted: { "a sibling that was signed for": live(of(sibling)) },
    },
    {
      clause: "adds no container to a copy",
      refused: { "a signed copy": live(of(heldCopy)) },
      admitted: { "the app's pod": live() },
    },
    {
      clause: "this process access and its target",
      refused: {
        "process access that was not signed": live(seeing),
        "another container than the signed one": live({
          ...seeing,
          stated: { process_access: true, container: "proxy" },
        }),
      },
      admitted: { "signed process access": live({ ...seeing, stated: { process_access: true } }) },
    },
  ];
}

function copies({ copy, pod }) {
  const spec = (patch) => copy({ spec: patch });
  const annotated = (annotations) => copy({ metadata: { annotations } });
  const labelled = (labels) => copy({ metadata: { labels } });
  /** A statement that says the truth about a volume, so that only its kind is refused. */
  const signedVolume = (source, volume) =>
    copy({
      stated: { volumes: [{ name: "db", source }] },
      spec: { volumes: [{ name: "db", ...volume }, ...OWN_VOLUMES] },
    });
  const spare = (volume) => spec({ volumes: [DB_VOLUME, ...OWN_VOLUMES, { name: "spare", ...volume }] });
  const stating = (setting, change) => {
    const id = newId();
    return copy({ id, stated: { copy: [`name=api-debug-${id}`, "dns-policy=ClusterFirst", setting] }, ...change });
  };
  const besideApp = [{ topologyKey: "kubernetes.io/hostname", labelSelector: {} }];
  const anyNode = { nodeSelectorTerms: [{ matchExpressions: [{ key: "a", operator: "DoesNotExist" }] }] };
  const honest = { "what was signed": copy() };
  const sharing = {
    id: ANNOTATED,
    stated: { process_access: true },
    metadata: { annotations: { [PROCESS_ACCESS]: ANNOTATED } },
  };
  return [
    {
      clause: "a signed copy sets no field",
      refused: {
        "a shared process namespace": copy({ ...sharing, spec: { shareProcessNamespace: true } }),
        "a name in DNS": spec({ subdomain: "api" }),
        "an owner": copy({ metadata: { ownerReferences: pod.metadata.ownerReferences } }),
        "another scheduler": spec({ schedulerName: "other" }),
        "the pod's user": spec({ securityContext: { runAsUser: 1000 } }),
        "a place among other pods": spec({
          affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: besideApp } },
        }),
      },
      admitted: honest,
    },
    {
      clause: "never restarts, and never becomes ready",
      refused: { "a restart": spec({ restartPolicy: "Always" }), "no readiness gate": spec({ readinessGates: null }) },
      admitted: honest,
    },
    {
      clause: "no priority class",
      refused: { "one that evicts other pods": spec({ priorityClassName: "system-node-critical" }) },
      admitted: honest,
    },
    {
      clause: "only empty volumes, Secrets",
      refused: {
        "an NFS server": signedVolume("other", { nfs: { server: "nfs.example.test", path: "/" } }),
        "a Git repository": signedVolume("other", { gitRepo: { repository: "https://git.example.test/a" } }),
        "a CSI driver": signedVolume("other", { csi: { driver: "secrets.example.test" } }),
        "an image": { ...signedVolume("other", { image: { reference: lab.app_image } }), gated: '"reference"' },
        "a claim that can be written": signedVolume("claim:data", { persistentVolumeClaim: { claimName: "data" } }),
        "a Secret that is not mounted": spare({ secret: { secretName: "other" } }),
      },
      admitted: {
        "a read-only claim": signedVolume("claim:data", {
          persistentVolumeClaim: { claimName: "data", readOnly: true },
        }),
        "a cloud's token that nothing mounts": spare({
          projected: { sources: [{ serviceAccountToken: { path: "token" } }] },
        }),
      },
    },
    {
      clause: "named and labelled for its session",
      refused: {
        "the name of a StatefulSet's pod": copy({ metadata: { name: "cache-0" } }),
        "another session's label": labelled({ "tower-breakglass/session": newId() }),
        "a label under Tower's prefix": labelled({ "tower-breakglass/other": "a" }),
        "another source": annotated({ "tower-breakglass/source": "other" }),
      },
      admitted: honest,
    },
    {
      clause: "no annotation but Tower's own",
      refused: {
        "a cloud role": annotated({ "iam.amazonaws.com/role": "admin" }),
        "a backup hook": annotated({ "pre.hook.backup.velero.io/command": "id" }),
        "another network": annotated({ "k8s.v1.cni.cncf.io/networks": "storage" }),
        "an agent": annotated({ "vault.hashicorp.com/agent-inject": "true" }),
      },
      admitted: { "no agent": annotated({ "vault.hashicorp.com/agent-inject": "false" }) },
    },
    {
      clause: "name, labels, network settings and choice of nodes",
      refused: {
        "a second copy under another name": copy({ id: ANNOTATED, metadata: { name: `other-debug-${ANNOTATED}` } }),
        "a label that a Service selects": labelled({ app: "api" }),
        "a signed label left off": stating("label=tier=backend"),
        "a host alias": spec({ hostAliases: [{ ip: "192.0.2.1", hostnames: ["db"] }] }),
        "a name server": spec({ dnsConfig: { nameservers: ["192.0.2.1"] } }),
        "a host name": spec({ hostname: "api" }),
        "a node": spec({ nodeName: pod.spec.nodeName }),
        "a node selector": spec({ nodeSelector: { a: "b" } }),
        "a node affinity": spec({
          affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: anyNode } },
        }),
        "a toleration of every taint": spec({ tolerations: [{ operator: "Exists" }] }),
        "root's group for its files": spec({ securityContext: { fsGroup: 0 } }),
        "root's group besides": spec({ securityContext: { supplementalGroups: [0] } }),
      },
      admitted: {
        "a signed label": stating("label=tier=backend", { metadata: { labels: { tier: "backend" } } }),
        "a signed node": stating(`node=${pod.spec.nodeName}`, { spec: { nodeName: pod.spec.nodeName } }),
      },
    },
  ];
}
