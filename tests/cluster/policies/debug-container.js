import { lab } from "../../support/index.js";
import { DEBUG, ID, PROCESS_ACCESS, TOKEN_PATH, TTL } from "./objects.js";
import { appContainer, copy, debugContainer, pod } from "./objects.js";
import { createPod, onPod } from "./world.js";

const addTo = (name, containers, options) =>
  onPod("PATCH", `${name}/ephemeralcontainers`, { spec: { ephemeralContainers: containers } }, options);
const live = (patch = {}, name = "api", options = {}) => addTo(name, [debugContainer(patch)], options);
const secured = (securityContext, name) => live({ securityContext }, name);
const mounting = (name, patch = {}) =>
  live({ volumeMounts: [{ name, mountPath: `/pod-volumes/${name}`, readOnly: true, ...patch }] });

const copied = (patch = {}, options = {}) => createPod(copy(patch), options);
const copySpec = (spec, options) => copied({ spec }, options);
const copyDebug = (patch, spec = {}) => copySpec({ containers: [debugContainer(patch)], ...spec });
const copyApp = (patch, options, spec = {}) =>
  copySpec({ containers: [appContainer(patch), debugContainer()], ...spec }, options);
const copyMounting = (volume, mount) =>
  copyDebug({ volumeMounts: [{ name: volume.name, ...mount }] }, { volumes: [volume] });

const ground = { at: "ground" };
const engineer = { user: "engineer" };
const hook = { exec: { command: ["id"] } };
const hostPath = { volumes: [{ name: "node", hostPath: { path: "/var/log" } }] };
const privileged = { securityContext: { privileged: true } };
const asTheApp = { targetContainerName: "app", securityContext: { runAsUser: 1000, runAsGroup: 1000 } };

const consenting = (spec, id = ID) => copied({ metadata: { annotations: { [PROCESS_ACCESS]: id } }, spec });
const installing = (patch = {}) => {
  const program = { command: ["/usr/local/bin/tower-shell"], args: ["--install=/.tower/tower-shell"] };
  return { initContainers: [{ name: "tower-install", image: lab.debug_image, ...program, ...patch }] };
};
const asUser1000 = () => ({ containers: [debugContainer({ securityContext: { runAsUser: 1000 } })] });

const ofTheCopy = () => [
  {
    clause: "every pod that Tower creates has the label",
    refused: {
      "a bare pod": createPod(pod("plain")),
      "a copy without it": copied({ metadata: { labels: { "tower-breakglass/copy": null } } }),
    },
    admitted: {
      "a copy": copied(),
      "someone else's bare pod": createPod(pod("plain", { spec: { automountServiceAccountToken: null } }), engineer),
      "someone else's privileged pod with a debug name": createPod(
        pod("plain", { spec: { ...hostPath, containers: [appContainer({ name: DEBUG, ...privileged })] } }),
        engineer,
      ),
    },
  },
  {
    clause: "a copy needs the label cleanup.kyverno.io/ttl",
    refused: {
      none: copied({ metadata: { labels: { [TTL]: null } } }),
      "76m": copied({ metadata: { labels: { [TTL]: "76m" } } }),
    },
    admitted: { "75m": copied({ metadata: { labels: { [TTL]: "75m" } } }) },
  },
  {
    clause: "activeDeadlineSeconds",
    refused: { none: copySpec({ activeDeadlineSeconds: null }), 4501: copySpec({ activeDeadlineSeconds: 4501 }) },
    admitted: { 4500: copySpec({ activeDeadlineSeconds: 4500 }) },
  },
  {
    clause: "a copy has no finalizer",
    refused: { "a finalizer": copied({ metadata: { finalizers: ["example.test/keep"] } }) },
    admitted: { "an empty list": copied({ metadata: { finalizers: [] } }) },
  },
  {
    clause: "exactly one container named debug-<id>",
    refused: {
      none: copySpec({ containers: [appContainer()] }),
      "a second one": copyApp({ name: "debug-second234567" }),
      "only as an init container": copySpec({ containers: [appContainer()], initContainers: [debugContainer()] }),
      "a second one as an init container": copySpec({ initContainers: [appContainer({ name: "debug-second234567" })] }),
    },
    admitted: { "a held copy": copyDebug({}), "an app with a debug-proxy": copyApp({ name: "debug-proxy" }) },
  },
  {
    clause: "a copy shares its process namespace only when",
    refused: {
      "not asked for": copySpec({ shareProcessNamespace: true }, ground),
      "asked for by another session": consenting({ shareProcessNamespace: true }, "second234567"),
    },
    admitted: {
      "not shared": copySpec({ shareProcessNamespace: false }),
      "asked for": consenting({ shareProcessNamespace: true }),
    },
  },
  {
    clause: "the init container tower-install",
    refused: {
      "without process access": copySpec(installing()),
      "another image": consenting(installing({ image: lab.app_image })),
      "another command": consenting(installing({ command: ["sh"] })),
      "as a supervisor": consenting(installing({ args: ["--deadline=1"] })),
    },
    admitted: { "with process access": consenting(installing()) },
  },
  {
    clause: "on Flight a copy has no host access",
    refused: {
      hostNetwork: copySpec({ hostNetwork: true }),
      hostPID: copySpec({ hostPID: true }),
      hostIPC: copySpec({ hostIPC: true }),
      hostPath: copySpec(hostPath),
      hostPort: copyApp({ ports: [{ containerPort: 80, hostPort: 8080 }] }),
      "in a Flight namespace on a Ground cluster": copySpec(hostPath, { at: "declared-flight" }),
    },
    admitted: {
      "a container port": copyApp({ ports: [{ containerPort: 80 }] }),
      "on Ground": copySpec({ hostNetwork: true, ...hostPath }, ground),
    },
  },
  {
    clause: "on Flight a copy has no privilege",
    refused: {
      privileged: copyApp(privileged),
      "a privileged init container": copySpec({ initContainers: [appContainer({ name: "init", ...privileged })] }),
      SYS_ADMIN: copyApp({ securityContext: { capabilities: { add: ["SYS_ADMIN"] } } }),
      "an unmasked /proc": {
        ...copyApp({ securityContext: { procMount: "Unmasked" } }, {}, { hostUsers: false }),
        gated: '"Unmasked"',
      },
      "no seccomp for the pod": copySpec({ securityContext: { seccompProfile: { type: "Unconfined" } } }),
      "no AppArmor": copyApp({ securityContext: { appArmorProfile: { type: "Unconfined" } } }),
      spc_t: copyApp({ securityContext: { seLinuxOptions: { type: "spc_t" } } }),
    },
    admitted: {
      NET_BIND_SERVICE: copyApp({ securityContext: { runAsUser: 0, capabilities: { add: ["NET_BIND_SERVICE"] } } }),
      "on Ground": copyApp(privileged, ground),
    },
  },
];

const ofTheContainer = () => [
  {
    clause: "Tower runs containers only in an app's namespace",
    refused: { live: live({}, "api", { at: "no-app" }), copy: copied({}, { at: "no-env" }) },
    admitted: {
      "live, under a grant alone": live({}, "api", { unbound: false }),
      "a bare pod": live({}, "bare"),
      "someone else's kubectl debug": addTo("api", [appContainer({ name: "debugger", ...privileged })], {
        ...engineer,
        ...ground,
      }),
    },
  },
  {
    clause: "a debug container is named debug-<id>",
    refused: {
      "another name": live({ name: "helper" }),
      "only the prefix": live({ name: "debug-proxy" }),
      "beside a good one": addTo("api", [debugContainer(), debugContainer({ name: "helper" })]),
    },
    admitted: { "beside someone else's container": live({}, "debugged-by-hand") },
  },
  {
    clause: "runs an approved image, pinned by digest",
    refused: {
      "a tag": live({ image: lab.debug_image.replace(/@.*/, ":latest") }),
      "another digest": live({ image: lab.debug_image.replace(/[0-9a-f]{64}$/, "1".repeat(64)) }),
      "another repository": live({ image: lab.debug_image.replace("@", "-fork@") }),
      "in a copy": copyDebug({ image: lab.app_image }),
    },
    admitted: { "a kept pod whose earlier image is no longer approved": live({}, "kept") },
  },
  {
    clause: "runs /usr/local/bin/tower-shell",
    refused: {
      "a plain shell": live({ command: ["sh"] }),
      "the image's entrypoint": live({ command: null }),
      "a TTY": live({ tty: true }),
    },
    admitted: { arguments: live({ args: ["--deadline", "1"] }) },
  },
  {
    clause: "a user and a group other than 0",
    refused: {
      "user 0": secured({ runAsUser: 0 }, "consenting"),
      "group 0": secured({ runAsGroup: 0 }, "consenting"),
      "no group": secured({ runAsGroup: null }),
      "no runAsNonRoot": secured({ runAsNonRoot: null }),
      "no security context": secured(null),
    },
    admitted: { "1:1, with process access": secured({ runAsUser: 1, runAsGroup: 1 }, "consenting") },
  },
  {
    clause: "has a read-only root",
    refused: { writable: secured({ readOnlyRootFilesystem: false }), unset: secured({ readOnlyRootFilesystem: null }) },
    admitted: { "read-only": live() },
  },
  {
    clause: "has no privilege and cannot escalate",
    refused: {
      unset: secured({ allowPrivilegeEscalation: null }),
      privileged: secured({ privileged: true, allowPrivilegeEscalation: true }),
    },
    admitted: { "privileged: false": secured({ privileged: false }) },
  },
  {
    clause: "drops ALL capabilities and adds none",
    refused: {
      "SYS_PTRACE added": secured({ capabilities: { add: ["SYS_PTRACE"] } }),
      "one dropped": secured({ capabilities: { drop: ["NET_RAW"] } }),
      unset: secured({ capabilities: null }),
    },
    admitted: { "an empty list added": secured({ capabilities: { add: [] } }) },
  },
  {
    clause: "the RuntimeDefault seccomp profile",
    refused: {
      Unconfined: secured({ seccompProfile: { type: "Unconfined" } }),
      unset: secured({ seccompProfile: null }),
      "no AppArmor": secured({ appArmorProfile: { type: "Unconfined" } }),
      "no AppArmor, by the old annotation": copied(
        { metadata: { annotations: { [`container.apparmor.security.beta.kubernetes.io/${DEBUG}`]: "unconfined" } } },
        ground,
      ),
      spc_t: secured({ seLinuxOptions: { type: "spc_t" } }),
    },
    admitted: { "the default AppArmor": secured({ appArmorProfile: { type: "RuntimeDefault" } }) },
  },
  {
    clause: "has no envFrom, and takes values only from",
    refused: {
      envFrom: live({ envFrom: [{ secretRef: { name: "database" } }] }),
      valueFrom: live({ env: [{ name: "A", valueFrom: { secretKeyRef: { name: "database", key: "password" } } }] }),
      "a ConfigMap's value": live({ env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "a", key: "a" } } }] }),
    },
    admitted: {
      "the pod's name": copyDebug({ env: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }] }),
      "a literal": live({ env: [{ name: "TERM", value: "xterm" }] }),
      "the app's own, in a copy": copyApp({ envFrom: [{ secretRef: { name: "database" } }] }),
    },
  },
  {
    clause: "no hooks and no probes",
    refused: {
      postStart: copyDebug({ lifecycle: { postStart: hook } }),
      liveness: copyDebug({ livenessProbe: hook }),
      readiness: copyDebug({ readinessProbe: hook }),
      startup: copyDebug({ startupProbe: hook }),
    },
    admitted: { "the app's own, in a copy": copyApp({ lifecycle: { postStart: hook }, livenessProbe: hook }) },
  },
  {
    clause: "has no devices",
    refused: {
      "a block device": live({ volumeDevices: [{ name: "disk", devicePath: "/dev/disk" }] }),
      "a resource claim": {
        ...copyDebug(
          { resources: { claims: [{ name: "gpu" }] } },
          { resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }] },
        ),
        gated: '"gpu"',
      },
    },
    admitted: { "a memory limit": copyDebug({ resources: { limits: { memory: "256Mi" } } }) },
  },
  {
    clause: "mounts no token volume",
    refused: {
      "a projected token under another name": mounting("aws-iam"),
      "a Secret that the app mounts as its token": mounting("legacy"),
      "the same under /run": mounting("short-path"),
      "a Secret with a generated token's name": mounting("generated"),
      "the same in a projection": mounting("generated-within"),
      "an identity from a CSI driver": mounting("spiffe"),
      "the token that admission adds to a copy": copySpec({ automountServiceAccountToken: true }),
      "a token posing as the empty volume": copyMounting(
        { name: "tower-no-token", projected: { sources: [{ serviceAccountToken: { path: "token" } }] } },
        { mountPath: TOKEN_PATH, readOnly: true },
      ),
    },
    admitted: {
      "a Secret named like one": mounting("named-like-a-token"),
      "a projected ConfigMap": mounting("bundle"),
    },
  },
  {
    clause: "mounts no hostPath",
    refused: { hostPath: mounting("node") },
    admitted: { "a claim": mounting("disk") },
  },
  {
    clause: "only read-only, each at /pod-volumes/<name>",
    refused: {
      writable: mounting("config", { readOnly: false }),
      elsewhere: mounting("config", { mountPath: "/etc/app" }),
      "out of /pod-volumes by ..": mounting("config", { mountPath: "/pod-volumes/../usr/local/bin" }),
      "with the host's later mounts": mounting("config", { mountPropagation: "HostToContainer" }),
      "a live pod's volume named like a copy's": mounting("tower-tmp", { mountPath: "/tmp", readOnly: false }),
      "a claim posing as /tmp": copyMounting(
        { name: "tower-tmp", persistentVolumeClaim: { claimName: "disk" } },
        { mountPath: "/tmp" },
      ),
      "a writable token path": copyMounting({ name: "tower-no-token", emptyDir: {} }, { mountPath: TOKEN_PATH }),
    },
    admitted: {
      "a ConfigMap": mounting("config"),
      "a copy's /tmp": copyMounting({ name: "tower-tmp", emptyDir: { medium: "Memory" } }, { mountPath: "/tmp" }),
      "a copy's empty token path": copyMounting(
        { name: "tower-no-token", emptyDir: {} },
        { mountPath: TOKEN_PATH, readOnly: true },
      ),
    },
  },
  {
    clause: "process access needs the pod's annotation",
    refused: {
      "not asked for": live({ targetContainerName: "app" }),
      "asked for by an earlier session": live({ targetContainerName: "app" }, "consented-earlier"),
      "asked for in the same request": onPod("PATCH", "api/ephemeralcontainers", {
        metadata: { annotations: { [PROCESS_ACCESS]: ID } },
        spec: { ephemeralContainers: [debugContainer({ targetContainerName: "app" })] },
      }),
      "a pod that shares its processes": live({}, "sharing"),
      "a pod with the host's processes": live({}, "host-pid"),
    },
    admitted: {
      "asked for": live(asTheApp, "consenting"),
      "asked for, on a pod that shares": live({}, "sharing-consenting"),
    },
  },
  {
    clause: "runs as user and group 65532",
    refused: {
      "the app's user": secured({ runAsUser: 1000 }),
      "the app's group": secured({ runAsGroup: 1000 }),
      "in a copy": copySpec(asUser1000()),
      "in a copy that names another session": consenting(asUser1000(), "second234567"),
    },
    admitted: {
      "with process access": live(asTheApp, "consenting"),
      "in a copy with process access": consenting(asUser1000()),
    },
  },
];

export const debugContainers = () => [...ofTheCopy(), ...ofTheContainer()];
