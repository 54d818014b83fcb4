// Objects that the policies admit. Each case changes one thing, so a refusal can only be for that thing.
import { merge } from "../../support/config.js";
import { lab } from "../../support/index.js";

export const ID = "abcdefgh2345";
export const DEBUG = `debug-${ID}`;
export const TTL = "cleanup.kyverno.io/ttl";
export const PROCESS_ACCESS = "tower-breakglass/process-access";
export const TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount";
export const APP_LABELS = { "tower-breakglass/app": "policy-tests", "tower-breakglass/env": "test" };

export function serviceAccount(user) {
  const [, , namespace, name] = user.split(":");
  return { kind: "ServiceAccount", namespace, name };
}

export function grant(gateway, patch = {}) {
  const annotations = { "tower-breakglass/requester": "idp#owner", "tower-breakglass/approver": "idp#teammate" };
  const binding = {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    metadata: { name: `tower-breakglass-${ID}`, labels: { [TTL]: "45m" }, annotations },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "tower-breakglass-debug-copy" },
    subjects: [serviceAccount(gateway)],
  };
  return merge(binding, patch);
}

export function debugContainer(patch = {}) {
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 65532,
    runAsGroup: 65532,
    readOnlyRootFilesystem: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  const command = ["/usr/local/bin/tower-shell"];
  return merge({ name: DEBUG, image: lab.debug_image, command, stdin: true, securityContext }, patch);
}

export const appContainer = (patch = {}) => merge({ name: "app", image: lab.app_image }, patch);

/** Its gate keeps it from being scheduled: admission treats it like any pod, and it costs the node nothing. */
export function pod(name, patch = {}) {
  const spec = {
    schedulingGates: [{ name: "example.test/never" }],
    automountServiceAccountToken: false,
    containers: [appContainer()],
  };
  return merge({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec }, patch);
}

export function copy(patch = {}) {
  const labels = { "tower-breakglass/copy": "true", [TTL]: "45m" };
  const spec = { activeDeadlineSeconds: 2700, containers: [appContainer(), debugContainer()] };
  return merge(pod("new-copy", { metadata: { labels }, spec }), patch);
}
