// Straight HTTPS to a cluster: a kubectl process for each of some hundred cases would take minutes.
import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { expect } from "@playwright/test";
import { pod } from "./objects.js";

export const REAPER = "system:serviceaccount:tower:tower-breakglass-reaper";

const CONTENT_TYPES = { PATCH: "application/strategic-merge-patch+json" };

/** @param {{kubeconfig: string, subject: string}} cluster its admin's kubeconfig, as JSON, and the gateway's name */
export function apiServer({ kubeconfig, subject }) {
  const { clusters, users } = JSON.parse(readFileSync(kubeconfig, "utf8"));
  const { server, "certificate-authority-data": authority } = clusters[0].cluster;
  const agent = new Agent({ keepAlive: true, maxSockets: 4, ca: Buffer.from(authority, "base64") });

  /**
   * Sends one request as the cluster's admin, or as `user`. With `unbound`, RBAC lets that user do anything,
   * so that only admission stands in the way.
   * @param {{method?: string, path: string, body?: any, user?: string, groups?: string[], unbound?: boolean}} call
   * @returns {Promise<{status: number, body: any, message: string}>}
   */
  function send({ method = "GET", path, body, user, groups = [], unbound = false }) {
    const impersonation = {
      "Impersonate-User": user,
      "Impersonate-Group": unbound ? [...groups, "system:masters"] : groups,
    };
    const headers = {
      Authorization: `Bearer ${users[0].user.token}`,
      "Content-Type": CONTENT_TYPES[method] ?? "application/json",
      ...(user && impersonation),
    };
    return new Promise((resolve, reject) => {
      const outgoing = request(server + path, { method, agent, headers }, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        const parsed = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : { text };
        resolve({ status: response.statusCode ?? 0, body: parsed, message: parsed.message ?? "" });
      });
      outgoing.on("error", reject).end(body && JSON.stringify(body));
    });
  }

  /** As `send`, for set-up: anything but success throws. @param {Parameters<typeof send>[0]} call */
  async function must(call) {
    const { status, body, message } = await send(call);
    if (status >= 300) throw new Error(`${call.method ?? "GET"} ${call.path}: ${status} ${message}`);
    return body;
  }

  return {
    gateway: subject,
    send,
    must,
    create: (path, body) => must({ method: "POST", path, body }),
    exists: async (path) => (await send({ path })).status === 200,
    remove: (path) => send({ method: "DELETE", path }),

    /** A namespace that is ready for pods. */
    async namespace(namespace, labels) {
      await must({ method: "POST", path: "/api/v1/namespaces", body: { metadata: { name: namespace, labels } } });
      // The controller manager does this too, a moment later.
      const account = { metadata: { name: "default" } };
      await send({ method: "POST", path: `/api/v1/namespaces/${namespace}/serviceaccounts`, body: account });
      // Admission policies read namespaces from a cache, and answer "not found" until this one is in it.
      const probe = { method: "POST", path: `${podsIn(namespace)}?dryRun=All`, body: pod("probe") };
      await expect.poll(() => send(probe)).toMatchObject({ status: 201 });
    },
  };
}

export const RBAC = "/apis/rbac.authorization.k8s.io/v1";
export const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
export const podsIn = (namespace) => `/api/v1/namespaces/${namespace}/pods`;
export const bindingsIn = (namespace) => `${RBAC}/namespaces/${namespace}/rolebindings`;
