import { REAPER } from "./api-server.js";
import { DEBUG, ID, PROCESS_ACCESS, appContainer, debugContainer } from "./objects.js";
import { onPod } from "./world.js";

const engineer = { user: "engineer" };
const reaper = { user: REAPER, unbound: false };

const change = (metadata, name = "api", options = {}) => onPod("PATCH", name, { metadata }, options);
const consent = { annotations: { [PROCESS_ACCESS]: ID } };
const newImage = { spec: { containers: [{ name: "app", image: "another" }] } };
const asCopy = { labels: { "tower-breakglass/copy": "true" } };

export const podAnnotate = () => [
  {
    clause: "changes pods only in an app's namespace",
    refused: { "no labels": change(consent, "api", { at: "no-app" }) },
    admitted: { "under a grant alone": change(consent, "api", { unbound: false }) },
  },
  {
    clause: "neither the spec nor the status",
    refused: {
      "the app's image": onPod("PATCH", "api", newImage),
      "a deadline, which would kill the app": onPod("PATCH", "api", { spec: { activeDeadlineSeconds: 1 } }),
      "a label by way of the status": onPod("PATCH", "api/status", { metadata: asCopy }),
    },
    admitted: { "someone else's change": onPod("PATCH", "api", newImage, engineer) },
  },
  {
    clause: "no label, owner or finalizer",
    refused: {
      "labelling an app's pod as a copy, to delete it": change(asCopy),
      "a first label": change(asCopy, "bare"),
      "taking a pod out of its Service": change({ labels: { app: null } }),
      "taking the TTL off a copy": change({ labels: { "cleanup.kyverno.io/ttl": null } }, "copy"),
      "an owner that is gone, to have it collected": change({
        ownerReferences: [{ apiVersion: "v1", kind: "ConfigMap", name: "gone", uid: "1" }],
      }),
      "a finalizer": change({ finalizers: ["example.test/keep"] }),
    },
    admitted: { "someone else's label": change({ labels: { app: "other" } }, "bare", engineer) },
  },
  {
    clause: "no annotation but tower-breakglass/process-access",
    refused: {
      added: change({ annotations: { ...consent.annotations, other: "x" } }),
      changed: change({ annotations: { note: "changed" } }),
      removed: change({ annotations: { note: null } }),
    },
    admitted: {
      "as a pod's first annotation": change(consent, "bare"),
      "over an earlier session's": change(consent, "consented-earlier"),
      "taken off again": change({ annotations: { [PROCESS_ACCESS]: null } }, "consenting"),
    },
  },
  {
    clause: "only to a session's id",
    refused: {
      "other text": change({ annotations: { [PROCESS_ACCESS]: "$(echo text)" } }),
      "an id and a second line": change({ annotations: { [PROCESS_ACCESS]: `${ID}\ntext` } }),
    },
    admitted: { "an id": change(consent) },
  },
];

const remove = (name, options) => onPod("DELETE", name, undefined, options);
const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: "api" } };

export const podDelete = () => [
  {
    clause: "Tower evicts no pod",
    refused: { "an eviction": onPod("POST", "api/eviction", eviction) },
    admitted: { "someone else's": onPod("POST", "api/eviction", eviction, engineer) },
  },
  {
    clause: "Tower deletes only copies, and pods that carry",
    refused: {
      "an ordinary pod": remove("api", { unbound: false }),
      "a bare pod": remove("bare"),
      "a pod that is only annotated": remove("consenting"),
      "a pod that someone else debugged": remove("debugged-by-hand"),
      "a container that only has the name": remove("lookalike"),
      "every pod at once": remove("?labelSelector=app"),
    },
    admitted: {
      "a copy": remove("copy", { unbound: false }),
      "a pod with a debug container": remove("kept", { unbound: false }),
      "someone else deleting a bare pod": remove("bare", engineer),
    },
  },
  {
    clause: "the reaper deletes only copies",
    refused: {
      "an ordinary pod": remove("api", reaper),
      "a pod with a TTL of its own": remove("with-ttl", reaper),
      "a pod with a debug container": remove("kept", reaper),
    },
    admitted: { "a copy": remove("copy", reaper) },
  },
];

/** A connection has no dry run. The pod has no node, so one that admission lets through ends in a 400 that says so. */
const connect = (path, options = {}, method = "POST") =>
  onPod(method, `${options.pod ?? "api"}/${path}`, undefined, { ...options, dryRun: false });
const exec = (options) => connect("exec?container=app&command=id&stdout=true", options);
const attach = (container, options, method) => connect(`attach?container=${container}&stdout=true`, options, method);

const addEphemeral = (container, options) =>
  onPod("PATCH", "api/ephemeralcontainers", { spec: { ephemeralContainers: [container] } }, options);

export const noExec = () => [
  {
    clause: "Tower never execs",
    refused: {
      exec: exec({}),
      "exec on Ground": exec({ at: "ground" }),
      "exec outside an app's namespace": exec({ at: "no-app" }),
      "exec into its own container": connect(`exec?container=${DEBUG}&command=id&stdout=true`, {}, "GET"),
      "a forwarded port": connect("portforward?ports=80"),
    },
    admitted: { "someone else's forwarded port": connect("portforward?ports=80", engineer) },
  },
  {
    clause: "Tower attaches only to its debug containers",
    refused: {
      "the app's container": attach("app", { unbound: false }),
      "the app's container, over WebSocket": attach("app", { unbound: false }, "GET"),
      "the default container": connect("attach?stdout=true"),
      "an app's debug-proxy": attach("debug-proxy"),
    },
    admitted: { "a debug container": attach(DEBUG, { pod: "copy", unbound: false }, "GET") },
  },
  {
    clause: "exec and attach are off on Flight",
    refused: {
      "an engineer's exec": exec(engineer),
      "an engineer's attach to a session": attach(DEBUG, engineer),
      "the cluster admin's exec": exec({ user: undefined }),
      "a Flight namespace on a Ground cluster": exec({ ...engineer, at: "declared-flight" }),
      "a namespace that calls itself Ground on a Flight cluster": exec({ ...engineer, at: "flight-claiming-ground" }),
    },
    admitted: {
      "on Ground": exec({ ...engineer, at: "ground" }),
      "in a preview": exec({ ...engineer, at: "preview" }),
      "outside an app's namespace": exec({ ...engineer, at: "no-app" }),
    },
  },
  {
    clause: "ephemeral containers are off on Flight",
    refused: {
      "an engineer's kubectl debug": addEphemeral(appContainer({ name: "debugger" }), engineer),
      "the cluster admin's": addEphemeral(appContainer({ name: "debugger" }), { user: undefined }),
      "one that looks like Tower's": addEphemeral(debugContainer(), engineer),
    },
    admitted: {
      "Tower's own": addEphemeral(debugContainer()),
      "on Ground": addEphemeral(appContainer({ name: "debugger" }), { ...engineer, at: "ground" }),
      "outside an app's namespace": addEphemeral(appContainer({ name: "debugger" }), { ...engineer, at: "no-app" }),
    },
  },
];
