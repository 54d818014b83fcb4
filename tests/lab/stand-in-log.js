// A stand-in for Rekor, for the lab and the tests. It takes `hashedrekord` entries over the v1 and
// v2 APIs into two real Merkle trees, so cosign can judge its proofs. It is no transparency log:
// nobody witnesses it, and its keys lie beside its entries.
//
//   node tests/lab/stand-in-log.js --dir DIR [--port PORT]
//
// It listens on loopback, keeps its state in DIR, writes DIR/trusted_root.json and prints its URL.

import crypto from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { HOST, P256, logKey, sha256, writeTrustedRoot } from "./log-key.js";

const V1_TREE_ID = 1n;
/** Rekor v1 numbers entries across shards, so its two indexes differ. They do here too. */
const V1_EARLIER_SHARDS = 1000;

/**
 * @typedef {object} Faults
 * @property {number} [loseReplies] Log this many entries, but hang up instead of answering.
 * @property {number} [status] Refuse every entry with this HTTP status.
 */

/** @typedef {{ body: string, digest: string, time: number }} Entry */
/** @typedef {{ status: number, body: unknown, headers?: Record<string, string> }} Reply */

/** @param {string} body */
const leafHash = (body) => sha256(Buffer.of(0), body);

/** @param {Buffer} bytes */
const base64 = (bytes) => bytes.toString("base64");

/** @param {number} size */
const leftSize = (size) => 2 ** (31 - Math.clz32(size - 1));

/**
 * @param {Buffer[]} leaves
 * @returns {Buffer}
 */
function rootOf(leaves) {
  if (leaves.length === 1) return leaves[0];
  const split = leftSize(leaves.length);
  return sha256(Buffer.of(1), rootOf(leaves.slice(0, split)), rootOf(leaves.slice(split)));
}

/**
 * @param {Buffer[]} leaves
 * @param {number} index
 * @returns {Buffer[]}
 */
function pathOf(leaves, index) {
  if (leaves.length === 1) return [];
  const split = leftSize(leaves.length);
  const [left, right] = [leaves.slice(0, split), leaves.slice(split)];
  return index < split ? [...pathOf(left, index), rootOf(right)] : [...pathOf(right, index - split), rootOf(left)];
}

class Tree {
  /**
   * @param {string} dir
   * @param {1 | 2} version
   */
  constructor(dir, version) {
    this.version = version;
    this.key = logKey(dir, version);
    this.file = path.join(dir, `v${version}.jsonl`);
    const lines = fs.existsSync(this.file) ? fs.readFileSync(this.file, "utf8").split("\n") : [];
    /** @type {Entry[]} */
    this.entries = lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /**
   * @param {string} body
   * @param {Buffer} digest
   */
  add(body, digest) {
    const known = this.entries.findIndex((entry) => entry.body === body);
    if (known >= 0) return { index: known, duplicate: true };
    const entry = { body, digest: digest.toString("hex"), time: Math.floor(Date.now() / 1000) };
    fs.appendFileSync(this.file, `${JSON.stringify(entry)}\n`);
    return { index: this.entries.push(entry) - 1, duplicate: false };
  }

  /** @param {number} index */
  prove(index) {
    const leaves = this.entries.map((entry) => leafHash(entry.body));
    const root = rootOf(leaves);
    const origin = this.version === 1 ? `${HOST} - ${V1_TREE_ID}` : HOST;
    const note = `${origin}\n${leaves.length}\n${base64(root)}\n`;
    const signature = base64(Buffer.concat([this.key.id.subarray(0, 4), this.key.sign(note)]));
    const checkpoint = `${note}\n\u2014 ${HOST} ${signature}\n`;
    return { root, size: leaves.length, hashes: pathOf(leaves, index), checkpoint };
  }
}

/**
 * Rekor also checks the signature against the digest. Node verifies only whole messages, so that
 * is left to cosign.
 *
 * @param {Buffer} digest
 * @param {crypto.KeyObject} key
 * @param {unknown} signature
 */
function checkEntry(digest, key, signature) {
  if (digest.length !== 32) throw new Error("the digest is not a SHA-256");
  if (key.asymmetricKeyDetails?.namedCurve !== "prime256v1") throw new Error("not a P-256 key");
  if (typeof signature !== "string" || Buffer.from(signature, "base64")[0] !== 0x30) {
    throw new Error("the signature is not ASN.1 DER");
  }
}

/** @param {Entry} entry */
const v1EntryId = (entry) => V1_TREE_ID.toString(16).padStart(16, "0") + leafHash(entry.body).toString("hex");

/**
 * @param {Tree} tree
 * @param {number} index
 */
function v1Entry(tree, index) {
  const entry = tree.entries[index];
  const promise = {
    body: base64(Buffer.from(entry.body)),
    integratedTime: entry.time,
    logID: tree.key.id.toString("hex"),
    logIndex: V1_EARLIER_SHARDS + index,
  };
  const proof = tree.prove(index);
  const verification = {
    signedEntryTimestamp: base64(tree.key.sign(JSON.stringify(promise))),
    inclusionProof: {
      logIndex: index,
      treeSize: proof.size,
      rootHash: proof.root.toString("hex"),
      hashes: proof.hashes.map((hash) => hash.toString("hex")),
      checkpoint: proof.checkpoint,
    },
  };
  return { [v1EntryId(entry)]: { ...promise, verification } };
}

/**
 * @param {Tree} tree
 * @param {any} request
 * @returns {Reply}
 */
function addV1(tree, { apiVersion, kind, spec }) {
  const { algorithm, value } = spec.data.hash;
  if (apiVersion !== "0.0.1" || kind !== "hashedrekord" || algorithm !== "sha256") {
    throw new Error("only hashedrekord 0.0.1 with sha256 is supported");
  }
  const digest = Buffer.from(value, "hex");
  const key = crypto.createPublicKey(Buffer.from(spec.signature.publicKey.content, "base64"));
  checkEntry(digest, key, spec.signature.content);
  const pem = Buffer.from(key.export({ type: "spki", format: "pem" }));
  const signature = { content: spec.signature.content, publicKey: { content: base64(pem) } };
  const canonical = { apiVersion, kind, spec: { data: { hash: { algorithm, value } }, signature } };
  const { index, duplicate } = tree.add(JSON.stringify(canonical), digest);
  const id = v1EntryId(tree.entries[index]);
  const headers = { location: `/api/v1/log/entries/${id}` };
  if (!duplicate) return { status: 201, headers, body: v1Entry(tree, index) };
  const message = `an equivalent entry already exists in the transparency log with UUID ${id}`;
  return { status: 409, headers, body: { code: 409, message } };
}

/**
 * @param {Tree} tree
 * @param {any} request
 * @returns {Reply}
 */
function addV2(tree, { hashedRekordRequestV002: { digest, signature } }) {
  const { keyDetails, publicKey } = signature.verifier;
  if (keyDetails !== P256) throw new Error(`keyDetails must be ${P256}`);
  const der = Buffer.from(publicKey.rawBytes, "base64");
  const key = crypto.createPublicKey({ key: der, type: "spki", format: "der" });
  checkEntry(Buffer.from(digest, "base64"), key, signature.content);
  const verifier = { keyDetails, publicKey: { rawBytes: publicKey.rawBytes } };
  const hashedRekordV002 = {
    data: { algorithm: "SHA2_256", digest },
    signature: { content: signature.content, verifier },
  };
  const kindVersion = { kind: "hashedrekord", version: "0.0.2" };
  const body = JSON.stringify({
    apiVersion: kindVersion.version,
    kind: kindVersion.kind,
    spec: { hashedRekordV002 },
  });
  const { index, duplicate } = tree.add(body, Buffer.from(digest, "base64"));
  if (duplicate) {
    const message = `an equivalent entry already exists in the transparency log with index ${index}`;
    return { status: 409, headers: { "x-log-index": String(index) }, body: { code: 6, message } };
  }
  const proof = tree.prove(index);
  const entry = {
    logIndex: String(index),
    logId: { keyId: base64(tree.key.id) },
    kindVersion,
    integratedTime: "0",
    inclusionPromise: null,
    inclusionProof: {
      logIndex: String(index),
      rootHash: base64(proof.root),
      treeSize: String(proof.size),
      hashes: proof.hashes.map(base64),
      checkpoint: { envelope: proof.checkpoint },
    },
    canonicalizedBody: base64(Buffer.from(body)),
  };
  return { status: 201, body: entry };
}

/**
 * @param {number} status
 * @param {string} message
 * @returns {Reply}
 */
const refusal = (status, message) => ({ status, body: { code: status, message } });

/** @param {{ dir: string, port?: number }} options */
export async function startStandInLog({ dir, port = 0 }) {
  const [v1, v2] = [new Tree(dir, 1), new Tree(dir, 2)];
  /** @type {Faults} */
  let faults = {};

  /**
   * @param {http.IncomingMessage} request
   * @returns {Promise<Reply | undefined>} Nothing when the reply is to be lost.
   */
  async function answer(request) {
    const route = `${request.method} ${request.url}`;
    const wanted = /^GET \/api\/v1\/log\/entries\/([0-9a-f]{64,80})$/.exec(route)?.[1];
    if (wanted) {
      const index = v1.entries.findIndex((entry) => v1EntryId(entry).endsWith(wanted));
      return index < 0 ? refusal(404, "no such entry") : { status: 200, body: v1Entry(v1, index) };
    }
    const version = /^POST \/api\/v([12])\/log\/entries$/.exec(route)?.[1];
    if (!version) return refusal(404, "the stand-in log has no such route");
    const body = await json(request);
    if (faults.status) return refusal(faults.status, "the stand-in log was told to refuse");
    const reply = version === "1" ? addV1(v1, body) : addV2(v2, body);
    if (reply.status !== 201 || !faults.loseReplies) return reply;
    faults.loseReplies -= 1;
    return undefined;
  }

  const server = http.createServer(async (request, response) => {
    const reply = await answer(request).catch((error) => refusal(400, `error processing entry: ${error.message}`));
    if (!reply) {
      response.destroy();
      return;
    }
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(JSON.stringify(reply.body));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");

  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  const url = `http://${HOST}:${address.port}`;
  const trustedRoot = writeTrustedRoot(dir, url, [v1.key, v2.key]);

  return {
    url,
    trustedRoot,
    /** The SHA-256 in every entry, in hex. */
    digests: () => [...v1.entries, ...v2.entries].map((entry) => entry.digest),
    /** @param {Faults} next */
    setFaults(next) {
      faults = { ...next };
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { values } = parseArgs({ options: { dir: { type: "string" }, port: { type: "string" } } });
  if (!values.dir) throw new Error("usage: stand-in-log.js --dir DIR [--port PORT]");
  const log = await startStandInLog({ dir: values.dir, port: Number(values.port ?? 0) });
  console.log(log.url);
}
