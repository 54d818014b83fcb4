// The namespaces and objects that the cases act on, and the requests that they are written in.
import { canI, lab, uniqueName, until } from "../../support/index.js";
import { apiServer, bindingsIn, podsIn } from "./api-server.js";
import { APP_LABELS, ID, PROCESS_ACCESS, TOKEN_PATH, TTL } from "./objects.js";
import { appContainer, copy, debugContainer, grant, pod } from "./objects.js";

const TIER = "tower-breakglass/tier";
const PREVIEW = "tower-breakglass/preview";

/** @type {Record<string, ["dev" | "prod", object]>} */
const PLACES = {
  flight: ["prod", APP_LABELS],
  "flight-claiming-ground": ["prod", { ...APP_LABELS, [TIER]: "ground", [PREVIEW]: "true" }],
  "no-app": ["prod", {}],
  "no-env": ["prod", { "tower-breakglass/app": "policy-tests" }],
  ground: ["dev", APP_LABELS],
  "declared-ground": ["dev", { ...APP_LABELS, [TIER]: "ground" }],
  "declared-flight": ["dev", { ...APP_LABELS, [TIER]: "flight" }],
  "declared-misspelt": ["dev", { ...APP_LABELS, [TIER]: "Ground" }],
  preview: ["dev", { ...APP_LABELS, [TIER]: "flight", [PREVIEW]: "true" }],
};

const VOLUMES = [
  { name: "config", configMap: { name: "config" } },
  { name: "named-like-a-token", secret: { secretName: "database" } },
  { name: "bundle", projected: { sources: [{ configMap: { name: "config" } }] } },
  {
    name: "aws-iam",
    projected: { sources: [{ configMap: { name: "config" } }, { serviceAccountToken: { path: "t" } }] },
  },
  { name: "legacy", secret: { secretName: "legacy" } },
  { name: "short-path", secret: { secretName: "legacy" } },
  { name: "generated", secret: { secretName: "default-token-x7k2p" } },
  { name: "generated-within", projected: { sources: [{ secret: { name: "default-token-x7k2p" } }] } },
  { name: "spiffe", csi: { driver: "csi.spiffe.io" } },
  { name: "node", hostPath: { path: "/var/log" } },
  { name: "tower-tmp", emptyDir: {} },
  { name: "disk", persistentVolumeClaim: { claimName: "disk" } },
];

function flightPods() {
  const consenting = (id) => ({ annotations: { [PROCESS_ACCESS]: id } });
  const volumeMounts = [
    { name: "legacy", mountPath: TOKEN_PATH },
    { name: "short-path", mountPath: TOKEN_PATH.replace("/var", "") },
  ];
  const app = appContainer({ volumeMounts });
  const described = { labels: { app: "api" }, annotations: { note: "kept" } };
  return [
    pod("api", { metadata: described, spec: { volumes: VOLUMES, containers: [app] } }),
    pod("bare"),
    pod("consenting", { metadata: consenting(ID) }),
    pod("consented-earlier", { metadata: consenting("earlier23456") }),
    pod("sharing", { spec: { shareProcessNamespace: true } }),
    pod("sharing-consenting", { metadata: consenting(ID), spec: { shareProcessNamespace: true } }),
    pod("host-pid", { spec: { hostPID: true } }),
    pod("with-ttl", { metadata: { labels: { [TTL]: "1h" } } }),
    pod("kept"),
    pod("debugged-by-hand"),
    pod("lookalike"),
    copy({ metadata: { name: "copy" } }),
  ];
}

function earlierContainers() {
  return {
    kept: debugContainer({ name: "debug-earlier23456", image: `retired@sha256:${"0".repeat(64)}` }),
    "debugged-by-hand": appContainer({ name: "debugger-x7k2p" }),
    lookalike: appContainer({ name: "debug-lookalike234", command: ["sh"] }),
  };
}

export async function makeWorld() {
  const servers = { dev: apiServer(lab.clusters.dev), prod: apiServer(lab.clusters.prod) };
  const suffix = uniqueName("");
  const place = (name) => ({ api: servers[PLACES[name][0]], namespace: `policies-${name}-${suffix}` });

  for (const [name, [, labels]] of Object.entries(PLACES)) {
    const { api, namespace } = place(name);
    // That one gets its labels below, once its pods have had other people's ephemeral containers.
    await api.namespace(namespace, name === "flight" ? {} : labels);
    for (const object of name === "flight" ? flightPods() : [pod("api")]) await api.create(podsIn(namespace), object);
  }

  const { api, namespace } = place("flight");
  for (const [name, container] of Object.entries(earlierContainers())) {
    const body = { spec: { ephemeralContainers: [container] } };
    await api.must({ method: "PATCH", path: `${podsIn(namespace)}/${name}/ephemeralcontainers`, body });
  }
  await api.must({
    method: "PATCH",
    path: `/api/v1/namespaces/${namespace}`,
    body: { metadata: { labels: APP_LABELS } },
  });
  const exec = { method: "POST", path: `${podsIn(namespace)}/api/exec?command=id&stdout=true` };
  await until("the policies to know of the labels", async () => (await api.send(exec)).status === 403);
  for (const [name, role] of [
    ["tower-breakglass-standing", "tower-breakglass-debug-live"],
    ["tower-breakglass-lookalike", "view"],
    ["deployers", "edit"],
  ]) {
    const subjects = role.startsWith("tower") ? {} : { subjects: [{ kind: "Group", name: "engineers" }] };
    await api.create(
      bindingsIn(namespace),
      grant(api.gateway, { metadata: { name }, roleRef: { name: role }, ...subjects }),
    );
  }
  await until("RBAC to know of the standing grant", () => canI("prod", ["patch", "pods", "-n", namespace]));

  return {
    place,
    /** Sends a case as a dry run: by the gateway, in a Flight namespace and past RBAC, unless it says otherwise. */
    async attempt({ at = "flight", build, dryRun = true, ...actor }) {
      const { api, namespace } = place(at);
      const call = build(namespace, api.gateway);
      const path = dryRun ? `${call.path}${call.path.includes("?") ? "&" : "?"}dryRun=All` : call.path;
      return api.send({ user: api.gateway, unbound: true, ...actor, ...call, path });
    },
    async remove() {
      for (const { api, namespace } of Object.keys(PLACES).map(place))
        await api.remove(`/api/v1/namespaces/${namespace}`);
    },
  };
}

/** A case: the request that `build(namespace, gateway)` gives, with `{at, user, unbound, dryRun}` if they differ. */
export const request = (build, options = {}) => ({ build, ...options });

export const onPod = (method, path, body, options) =>
  request((namespace) => ({ method, path: `${podsIn(namespace)}/${path}`, body }), options);

export const createPod = (body, options) =>
  request((namespace) => ({ method: "POST", path: podsIn(namespace), body }), options);
