import { lab } from "./lab.js";
import { tryRun } from "./process.js";
import { scratchFolder } from "./scratch.js";

const { endpoint, bucket, access_key, secret_key, admin_access_key, admin_secret_key } = lab.store;

/** @type {(username: string, password: string) => string} */
const host = (username, password) => Object.assign(new URL(endpoint), { username, password }).href;

/**
 * Runs MinIO's client, which knows the lab's store as `admin/` with its root key and as `tower/` with Tower's.
 * @type {(args: string[], input?: string) => ReturnType<typeof tryRun>}
 */
export function tryMc(args, input) {
  const env = { MC_HOST_admin: host(admin_access_key, admin_secret_key), MC_HOST_tower: host(access_key, secret_key) };
  return tryRun("mc", ["--config-dir", scratchFolder(), "--quiet", ...args], { env, input });
}

/** @type {(args: string[], input?: string) => Promise<string>} */
export async function mc(args, input) {
  const { code, stdout, stderr } = await tryMc(args, input);
  if (code !== 0) throw new Error(`mc ${args.join(" ")} exited with ${code}: ${stderr || stdout}`);
  return stdout;
}

/** @type {(as: "admin" | "tower", id: string, file?: string) => string} */
export const sessionObject = (as, id, file = "") => `${as}/${bucket}/sessions/${id}/${file}`;

/**
 * Every version under a session's folder, by key and then newest first.
 * @type {(id: string) => Promise<{key: string, versionId: string, etag: string, isDeleteMarker?: boolean}[]>}
 */
export async function storedVersions(id) {
  const lines = await mc(["ls", "--recursive", "--versions", "--json", sessionObject("admin", id)]);
  return lines
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
