import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** The checkout. */
export const root = resolve(import.meta.dirname, "../..");

const file = process.env.TOWER_LAB_JSON ?? join(root, "target/lab/lab.json");
if (!existsSync(file)) throw new Error(`${file} is missing: start the lab with \`cargo xtask lab up\``);

/** The contents of lab.json, which docs/lab.md describes. */
export const lab = JSON.parse(readFileSync(file, "utf8"));
