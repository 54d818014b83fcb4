// Signed approvals on the lab's `prod`: its list of approvers, and a passkey in software.
import { spawn } from "node:child_process";
import { createHash, generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { tryKubectl } from "./cluster.js";
import { lab, root } from "./lab.js";
import { run } from "./process.js";
import { until } from "./wait.js";

/**
 * An entry of the chart's `signedApprovals.approvers`.
 * @typedef {object} Approver
 * @property {string} name
 * @property {string} account the issuer, then #, then the subject
 * @property {string} [email]
 * @property {string} credentialId
 * @property {string} publicKey
 * @property {string} origin
 * @property {string[]} apps
 * @property {boolean} [breakGlass]
 */

/** @typedef {Record<string, any>} Statement as the API has it */

const FIELDS = `cluster namespace app session requester requester_email glass_broken mode pod pod_uid container
  process_access download user group service_account image minutes gateway_key start_by`.split(/\s+/);

/** @param {string | Buffer} data */
const sha256 = (data) => createHash("sha256").update(data).digest();

/** @type {(name: string, value: unknown) => string} */
const argument = (name, value) =>
  `--${name.replaceAll("_", "-")}=${String(value).replace(/[%$\n]/g, encodeURIComponent)}`;

/**
 * A statement's arguments, by docs/supervisor.md.
 * @param {Statement} statement
 */
const statementArgs = (statement) => [
  argument("statement", statement.version),
  ...FIELDS.map((field) => argument(field, statement[field])),
  ...statement.volumes.map((/** @type {any} */ { name, source }) => argument("volume", `${name}=${source}`)),
  ...statement.copy.map((/** @type {string} */ setting) => argument("copy", setting)),
];

/**
 * The text that is signed.
 * @param {Statement} statement
 */
export const statementText = (statement) => `${statementArgs(statement).join("\n")}\n`;

/**
 * The supervisor's whole command line.
 * @param {{statement: Statement, passkey: {public_key: string, origin: string}, assertion: Record<string, string>}} signed
 */
export const commandLine = ({ statement, passkey, assertion }) => [
  ...statementArgs(statement),
  argument("signer-key", passkey.public_key),
  argument("signer-origin", passkey.origin),
  ...["authenticator_data", "client_data", "signature"].map((part) => argument(part, assertion[part])),
  "--deadline=1740",
  "--patience=120",
];

/**
 * The statement of a session that is yet to be signed, as the page builds it.
 * @param {any} session
 * @param {Statement} [overrides] needed for the user and group with process access
 * @returns {Statement}
 */
export const statementOf = ({ options, requester, signing, target, ...session }, overrides = {}) => ({
  version: 1,
  cluster: session.cluster,
  namespace: session.namespace,
  app: session.app,
  session: session.id,
  requester: `${requester.issuer}#${requester.subject}`,
  requester_email: requester.email?.toLowerCase() ?? "",
  glass_broken: session.glass_broken,
  mode: options.mode,
  pod: target.name,
  pod_uid: target.uid,
  container: session.container,
  process_access: options.process_access,
  download: options.download,
  user: 65532,
  group: 65532,
  service_account: target.service_account,
  image: session.image,
  minutes: session.minutes,
  gateway_key: signing.gateway_key,
  start_by: Math.floor(Date.now() / 1000) + 720,
  volumes: signing.volumes,
  copy: signing.copy,
  ...overrides,
});

/**
 * Stands in for an authenticator and its browser.
 * @param {string} origin
 * @param {{privateKey: import("node:crypto").KeyObject, publicKey: import("node:crypto").KeyObject}} [keys]
 */
export function softPasskey(origin, keys = generateKeyPairSync("ec", { namedCurve: "P-256" })) {
  const publicKey = keys.publicKey.export({ type: "spki", format: "der" }).toString("base64url");

  /**
   * Gives the assertion. `client` changes its client data, and the flags say that the user was present and verified.
   * @param {string} text
   */
  function signText(text, { client = {}, flags = 0b101 } = {}) {
    const challenge = sha256(text).toString("base64url");
    const clientData = Buffer.from(JSON.stringify({ type: "webauthn.get", challenge, origin, ...client }));
    const authenticatorData = Buffer.concat([sha256(new URL(origin).hostname), Buffer.from([flags, 0, 0, 0, 0])]);
    const signature = sign("sha256", Buffer.concat([authenticatorData, sha256(clientData)]), keys.privateKey);
    return {
      authenticator_data: authenticatorData.toString("base64url"),
      client_data: clientData.toString("base64url"),
      signature: signature.toString("base64url"),
    };
  }

  return {
    credentialId: randomBytes(16).toString("base64url"),
    publicKey,
    origin,
    privateKey: keys.privateKey,
    sign: signText,
    /**
     * Gives what Approve takes as `signature`.
     * @param {Statement} statement
     * @param {Parameters<typeof signText>[1]} [options]
     */
    signStatement: (statement, options) => ({
      statement,
      passkey: { public_key: publicKey, origin },
      assertion: signText(statementText(statement), options),
    }),
  };
}

/**
 * Puts a namespace of `prod` under signed approvals. Test files do this side by side, so each change is made under
 * the lab's lock, touches only its own entries, and returns once the API server enforces it.
 * @param {string} namespace
 * @param {Approver[]} [approvers]
 */
export async function signNamespace(namespace, approvers = []) {
  const own = new Set();

  /** @param {Approver[]} added */
  async function add(...added) {
    const entries = added.map(({ name, account, email, credentialId, publicKey, origin, apps, breakGlass }) => {
      own.add(publicKey);
      return { name, account, email, credentialId, publicKey, origin, apps, breakGlass };
    });
    await changeList((list) => ({
      namespaces: [...new Set([...list.namespaces, namespace])],
      approvers: [...list.approvers, ...entries],
    }));
    await enforced(namespace, entries.at(-1), entries.length > 0);
  }

  await add(...approvers);
  return {
    add,
    /** @param {string} publicKey */
    async remove(publicKey) {
      /** @type {Approver | undefined} */
      let removed;
      await changeList((list) => {
        removed = list.approvers.find((one) => one.publicKey === publicKey);
        return { ...list, approvers: list.approvers.filter((one) => one !== removed) };
      });
      await enforced(namespace, removed, false);
    },
    close: () =>
      changeList((list) => ({
        namespaces: list.namespaces.filter((one) => one !== namespace),
        approvers: list.approvers.filter((one) => !own.has(one.publicKey)),
      })),
  };
}

/**
 * @typedef {{namespaces: string[], approvers: Approver[]}} List
 * @param {(list: List) => List} change
 */
async function changeList(change) {
  const { kubeconfig } = lab.clusters.prod;
  const helm = ["--kubeconfig", kubeconfig, "--namespace", "tower"];
  // It holds the lock until its input ends, also if this process dies.
  const lock = spawn("flock", [join(dirname(kubeconfig), "chart.lock"), "sh", "-c", "echo; cat"]);
  try {
    await once(lock.stdout, "data");
    const values = JSON.parse(await run("helm", ["get", "values", "tower-policies", "--output", "json", ...helm]));
    const list = { namespaces: [], approvers: [], ...values.signedApprovals };
    values.signedApprovals = { ...list, ...change(list) };
    const flags = ["--values", "-", "--history-max", "2", "--force-conflicts", ...helm];
    await run("helm", ["upgrade", "tower-policies", join(root, "policies"), ...flags], {
      input: JSON.stringify(values),
    });
  } finally {
    lock.stdin.end();
  }
}

/**
 * Waits until the policy judges this namespace, and knows the approver or doesn't. It asks by a dry run of a copy
 * that only this policy refuses.
 * @type {(namespace: string, approver: {publicKey: string, origin: string} | undefined, known: boolean) => Promise<unknown>}
 */
function enforced(namespace, approver, known) {
  const args = commandLine({
    statement: { version: 1, volumes: [], copy: [] },
    passkey: { public_key: approver?.publicKey ?? "", origin: approver?.origin ?? "" },
    assertion: {},
  });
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
  const input = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "probe", namespace, labels: { "tower-breakglass/copy": "true", "cleanup.kyverno.io/ttl": "1m" } },
    spec: {
      activeDeadlineSeconds: 60,
      automountServiceAccountToken: false,
      containers: [{ name: "debug-probeprobe22", image: lab.debug_image, command, args, securityContext }],
    },
  };
  const asGateway = ["--as", lab.clusters.prod.subject, "--as-group", "system:masters"];
  let refusal = "";
  return until(
    () => `the list of approvers to be enforced in ${namespace}: ${refusal}`,
    async () => {
      const create = ["create", "--dry-run=server", "--validate=false", "--filename", "-", ...asGateway];
      refusal = (await tryKubectl("prod", create, { input })).stderr;
      return refusal.includes("-signed-approvals'") && refusal.includes("signedApprovals.approvers") !== known;
    },
  );
}
