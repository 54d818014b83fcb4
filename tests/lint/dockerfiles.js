// Lints Dockerfiles. Unlike dockerfile-utils' own command, it fails on a warning too. Usage: node dockerfiles.js FILE...
import { readFileSync } from "node:fs";
import { validate } from "dockerfile-utils";

for (const file of process.argv.slice(2)) {
  for (const { range, message } of validate(readFileSync(file, "utf8"))) {
    console.error(`${file}:${range.start.line + 1}: ${message}`);
    process.exitCode = 1;
  }
}
