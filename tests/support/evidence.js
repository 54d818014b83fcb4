import { createHash, generateKeyPairSync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tower } from "./gateway.js";
import { lab } from "./lab.js";
import { run, tryRun } from "./process.js";
import { scratchFolder } from "./scratch.js";
import { openTerminal } from "./terminal.js";

/** @typedef {{cast: string, record: string, bundle: string}} Evidence The text of the three files. */
/** @typedef {{key?: string, trustedRoot?: string}} Pins The lab's, by default. */

const FILES = /** @type {const} */ ([
  ["cast", "session.cast"],
  ["record", "record.json"],
  ["bundle", "record.sigstore.json"],
]);

/** @param {string | Buffer} content */
export const sha256 = (content) => createHash("sha256").update(content).digest("hex");

/** Makes a key for `evidence.signing_key`, and gives the files of its two halves. */
export function newSigningKey() {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const folder = scratchFolder();
  const files = { secret: join(folder, "signer.key"), public: join(folder, "signer.pub") };
  writeFileSync(files.secret, privateKey.export({ type: "pkcs8", format: "pem" }));
  writeFileSync(files.public, publicKey.export({ type: "spki", format: "pem" }));
  return files;
}

/**
 * Runs one command in a held copy, ends the session, and gives it once it is sealed.
 * @param {import("./client.js").Client} client
 * @param {Record<string, any>} target
 * @param {string} command
 */
export async function recordSession(client, target, command) {
  const { id } = await client.createSession({ ...target, hold: true });
  await client.waitForSession(id, "active");
  await (await openTerminal(client, id)).run(command);
  return client.end(id);
}

/**
 * Downloads a session's evidence, and unpacks it with the system's tar.
 * @param {import("./client.js").Client} client
 * @param {string} id
 */
export async function downloadEvidence(client, id) {
  const reply = await client.get(`sessions/${id}/evidence`);
  if (reply.status !== 200) throw new Error(`the gateway answered ${reply.status}: ${reply.text}`);
  const [tar, folder] = [join(scratchFolder(), "evidence.tar"), scratchFolder()];
  writeFileSync(tar, reply.bytes);
  await run("tar", ["-xf", tar, "-C", folder]);
  const texts = FILES.map(([part, name]) => [part, readFileSync(join(folder, name), "utf8")]);
  return { tar, folder, .../** @type {Evidence} */ (Object.fromEntries(texts)) };
}

/**
 * Writes the three files to a new folder, and gives it.
 * @param {Evidence} evidence
 */
export function evidenceFolder(evidence) {
  const folder = scratchFolder();
  for (const [part, name] of FILES) writeFileSync(join(folder, name), evidence[part]);
  return folder;
}

/** @type {(folder: string, pins?: Pins, flags?: string[]) => ReturnType<typeof tryRun>} */
export function cosignVerify(folder, { key = lab.signer_key, trustedRoot = lab.trusted_root } = {}, flags = []) {
  const args = ["--key", key, "--bundle", "record.sigstore.json", "--trusted-root", trustedRoot, ...flags];
  return tryRun("cosign", ["verify-blob", ...args, "record.json"], { cwd: folder, env: { HOME: scratchFolder() } });
}

/**
 * Runs `tower verify` on a tar or a folder. `ok`, `failed` and `missing` name the checks with that result.
 * @param {string} path
 * @param {Pins} [pins]
 * @param {string[]} [flags]
 */
export async function towerVerify(path, { key = lab.signer_key, trustedRoot = lab.trusted_root } = {}, flags = []) {
  const result = await tower(["verify", path, "--key", key, "--trusted-root", trustedRoot, ...flags]);
  /** @param {string} label */
  const named = (label) => [...result.stdout.matchAll(RegExp(`^${label} +(.*?):`, "gm"))].map(([, name]) => name);
  return { ...result, ok: named("ok"), failed: named("FAILED"), missing: named("missing") };
}

/** @param {string} base64 */
function flipLastBit(base64) {
  const bytes = Buffer.from(base64, "base64");
  bytes[bytes.length - 1] ^= 1;
  return bytes.toString("base64");
}

/** @type {(change: (bundle: any, proof: any) => void) => (evidence: Evidence) => Evidence} */
const inBundle = (change) => (evidence) => {
  const bundle = JSON.parse(evidence.bundle);
  change(bundle, bundle.verificationMaterial.tlogEntries[0].inclusionProof);
  return { ...evidence, bundle: JSON.stringify(bundle) };
};

/**
 * One change to each link of anchored evidence. `check` must name it, and `also` rests on the same bytes.
 * @type {{name: string, check: string, also?: string, apply: (evidence: Evidence) => Evidence}[]}
 */
export const TAMPERINGS = [
  {
    name: "the cast",
    check: "Recording hash",
    apply: (evidence) => ({ ...evidence, cast: evidence.cast.replace("$ ", "# ") }),
  },
  {
    name: "the record",
    check: "Signature",
    also: "Inclusion proof",
    apply: (evidence) => ({ ...evidence, record: evidence.record.replace('"reason": "', '"reason": "Not ') }),
  },
  {
    name: "the signature",
    check: "Signature",
    also: "Inclusion proof",
    apply: inBundle(({ messageSignature }) => (messageSignature.signature = flipLastBit(messageSignature.signature))),
  },
  {
    name: "the proof",
    check: "Inclusion proof",
    // The first entry of a log has an empty path, which this makes too long.
    apply: inBundle((_, proof) => (proof.hashes[0] = flipLastBit(proof.hashes[0] ?? proof.rootHash))),
  },
  {
    name: "the checkpoint",
    check: "Checkpoint",
    apply: inBundle((_, { checkpoint }) => {
      checkpoint.envelope = checkpoint.envelope.replace(/\S+(?=\n$)/, flipLastBit);
    }),
  },
];
