import { RBAC, REAPER, bindingsIn } from "./api-server.js";
import { TTL, grant, serviceAccount } from "./objects.js";
import { request } from "./world.js";

/** `patch` may be a function of the gateway's name. */
function create(patch = {}, options = {}) {
  return request((namespace, gateway) => {
    const body = grant(gateway, typeof patch === "function" ? patch(gateway) : patch);
    return { method: "POST", path: bindingsIn(namespace), body };
  }, options);
}

const on = (method, name, body, options) =>
  request((namespace) => ({ method, path: `${bindingsIn(namespace)}/${name}`, body }), options);

const clusterWide = (patch, options) =>
  request((_, gateway) => {
    const body = grant(gateway, { kind: "ClusterRoleBinding", ...patch });
    return { method: "POST", path: `${RBAC}/clusterrolebindings`, body };
  }, options);

/** A grant of `tower-breakglass-debug-ROLE` in the lab's signed namespace. */
const whereSigned = (role) =>
  request((_, gateway) => {
    const body = grant(gateway, { roleRef: { name: `tower-breakglass-debug-${role}` } });
    return { method: "POST", path: bindingsIn("ledger-prod"), body };
  });

const ttl = (value) => create({ metadata: { labels: { [TTL]: value } } });

function people(annotations, options) {
  const entries = Object.entries(annotations).map(([key, value]) => [`tower-breakglass/${key}`, value]);
  return create({ metadata: { annotations: Object.fromEntries(entries) } }, options);
}

const unapproved = (at) => people({ approver: null, tier: "ground" }, { at });
const STANDING = "tower-breakglass-standing";
const engineer = { user: "engineer" };
const reaper = { user: REAPER, unbound: false };
const person = { kind: "User", name: "engineer" };

export const rolebinding = () => [
  {
    clause: "never a ClusterRoleBinding",
    refused: { "by the gateway": clusterWide({}), "of a debug role, by anyone": clusterWide({}, engineer) },
    admitted: {
      "a grant, with the standing rights alone": create({}, { unbound: false }),
      "of another role, by someone else": clusterWide({ roleRef: { name: "view" } }, engineer),
    },
  },
  {
    clause: "never changes a binding",
    refused: { "a longer TTL": on("PATCH", STANDING, { metadata: { labels: { [TTL]: "75m" } } }) },
    admitted: { "someone else's note": on("PATCH", STANDING, { metadata: { annotations: { note: "x" } } }, engineer) },
  },
  {
    clause: "a grant's name starts with tower-breakglass-",
    refused: {
      "another name": create({ metadata: { name: "debugging" } }),
      "a generated name": create({ metadata: { name: null, generateName: "debugging-" } }),
      "deleting another binding": on("DELETE", "deployers"),
      "the reaper deleting another binding": on("DELETE", "deployers", undefined, reaper),
    },
    admitted: {
      "deleting a grant": on("DELETE", STANDING),
      "the reaper deleting a grant": on("DELETE", STANDING, undefined, reaper),
      "someone else deleting their binding": on("DELETE", "deployers", undefined, engineer),
      "someone else revoking a grant": on("DELETE", STANDING, undefined, engineer),
    },
  },
  {
    clause: "one of the debug ClusterRoles",
    refused: {
      "cluster-admin": create({ roleRef: { name: "cluster-admin" } }),
      "a Role of the same name": create({ roleRef: { kind: "Role" } }),
      "its own standing role, which RBAC lets it pass on": create(
        { roleRef: { name: "tower-breakglass-gateway" } },
        { unbound: false },
      ),
      "deleting a binding that only has the prefix": on("DELETE", "tower-breakglass-lookalike"),
    },
    admitted: {
      "the live role": create({ roleRef: { name: "tower-breakglass-debug-live" } }),
      "an ordinary binding": create(
        {
          metadata: { name: "viewers", labels: null, annotations: null },
          roleRef: { name: "view" },
          subjects: [person],
        },
        engineer,
      ),
    },
  },
  {
    clause: "a grant's only subject is the gateway",
    refused: {
      "a person": create({ subjects: [person] }),
      "a second subject": create((gateway) => ({ subjects: [serviceAccount(gateway), person] })),
      "no subject": create({ subjects: null }),
      "a group of its name": create((gateway) => ({ subjects: [{ kind: "Group", name: gateway }] })),
      "its namesake in the app's namespace": create((gateway) => ({
        subjects: [{ kind: "ServiceAccount", name: serviceAccount(gateway).name }],
      })),
      "a person binding a debug role to themselves": create({ subjects: [person] }, engineer),
      "a person added to a grant later": on("PATCH", STANDING, { subjects: [person] }, engineer),
    },
    admitted: {
      "the gateway by its user name": create((gateway) => ({ subjects: [{ kind: "User", name: gateway }] })),
    },
  },
  {
    clause: "only for an app's namespace",
    refused: { "no labels": create({}, { at: "no-app" }), "one label of the two": create({}, { at: "no-env" }) },
    admitted: { "both labels": create() },
  },
  {
    clause: "a grant needs the label cleanup.kyverno.io/ttl",
    refused: {
      "no labels at all": create({ metadata: { labels: null } }),
      ...Object.fromEntries(
        ["", "76m", "4501s", "2h", "1d", "0m", "45", "45M", "2030-01-31", "9999999999999h"].map((it) => [it, ttl(it)]),
      ),
    },
    admitted: Object.fromEntries(["75m", "4500s", "1h", "1s"].map((it) => [it, ttl(it)])),
  },
  {
    clause: "a grant has no finalizer",
    refused: { "a finalizer": create({ metadata: { finalizers: ["example.test/keep"] } }) },
    admitted: { "an empty list": create({ metadata: { finalizers: [] } }) },
  },
  {
    clause: "an approver other than the requester",
    refused: {
      "self-approval": people({ approver: "idp#owner" }),
      "self-approval in another case": people({ approver: "idp#OWNER " }),
      "a second account with the same address": people({
        "requester-email": "owner@example.test",
        "approver-email": "Owner@Example.Test",
      }),
      "a blank approver": people({ approver: " " }),
      "no requester": people({ requester: null }),
      "no annotations at all": create({ metadata: { annotations: null } }),
      "glass-broken=false": people({ approver: null, "glass-broken": "false" }),
      "glass broken by nobody": people({ requester: null, approver: null, "glass-broken": "true" }),
      "a grant that calls itself Ground": unapproved("flight"),
      "a namespace that calls itself Ground on a Flight cluster": unapproved("flight-claiming-ground"),
      "a Flight namespace on a Ground cluster": unapproved("declared-flight"),
      "a misspelt tier": unapproved("declared-misspelt"),
    },
    admitted: {
      "two people": people({ "requester-email": "owner@example.test", "approver-email": "teammate@example.test" }),
      "two people, one address unknown": people({ "approver-email": "teammate@example.test" }),
      "glass broken": people({ approver: null, "glass-broken": "true" }),
      "a namespace with its cluster's tier": unapproved("ground"),
      "a namespace declared Ground": unapproved("declared-ground"),
      "a preview": unapproved("preview"),
    },
  },
  {
    clause: "where approvals are signed",
    refused: { "the copy's role": whereSigned("copy"), "the live role": whereSigned("live") },
    admitted: { "the signed role": whereSigned("signed") },
  },
];
