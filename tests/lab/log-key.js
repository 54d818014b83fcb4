// A log's signing key and the trusted root that pins it, for the stand-in and for the real Rekor.

import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";

/** A v2 log's checkpoints name its host, and cosign compares that with the trusted root. */
export const HOST = "localhost";
export const P256 = "PKIX_ECDSA_P256_SHA_256";

/** @param {(Buffer | string)[]} parts */
export const sha256 = (...parts) =>
  parts.reduce((hash, part) => hash.update(part), crypto.createHash("sha256")).digest();

/**
 * Reads the key in `dir`, or makes it: P-256 for v1 and Ed25519 for v2, as the public logs have.
 * @param {string} dir
 * @param {1 | 2} version
 */
export function logKey(dir, version) {
  const file = path.join(dir, `v${version}.key`);
  if (!fs.existsSync(file)) {
    const { privateKey } =
      version === 1 ? crypto.generateKeyPairSync("ec", { namedCurve: "P-256" }) : crypto.generateKeyPairSync("ed25519");
    fs.mkdirSync(dir, { recursive: true });
    fs.writeFileSync(file, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600 });
  }
  const secret = crypto.createPrivateKey(fs.readFileSync(file));
  const spki = crypto.createPublicKey(secret).export({ type: "spki", format: "der" });
  return {
    file,
    spki,
    id: version === 1 ? sha256(spki) : sha256(`${HOST}\n\x01`, spki.subarray(-32)),
    details: version === 1 ? P256 : "PKIX_ED25519",
    /** @param {string} text */
    sign: (text) => crypto.sign(version === 1 ? "sha256" : null, Buffer.from(text), secret),
  };
}

/**
 * Writes `dir`/trusted_root.json, and gives its path.
 * @param {string} dir
 * @param {string} baseUrl
 * @param {ReturnType<typeof logKey>[]} keys
 */
export function writeTrustedRoot(dir, baseUrl, keys) {
  const tlogs = keys.map(({ spki, id, details }) => ({
    baseUrl,
    hashAlgorithm: "SHA2_256",
    publicKey: { rawBytes: spki.toString("base64"), keyDetails: details, validFor: { start: "2020-01-01T00:00:00Z" } },
    logId: { keyId: id.toString("base64") },
  }));
  const root = { mediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1", tlogs };
  const file = path.join(dir, "trusted_root.json");
  fs.writeFileSync(file, `${JSON.stringify(root, null, 2)}\n`);
  return file;
}
