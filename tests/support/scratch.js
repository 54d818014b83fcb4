import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @type {string | undefined} */
let parent;

/** A new folder that is removed when this process ends. */
export function scratchFolder() {
  if (!parent) {
    const made = (parent = mkdtempSync(join(tmpdir(), "tower-test-")));
    process.once("exit", () => rmSync(made, { recursive: true, force: true, maxRetries: 3 }));
  }
  return mkdtempSync(join(parent, "/"));
}

/** @param {string} prefix */
export const uniqueName = (prefix) => prefix + randomBytes(4).toString("hex");
