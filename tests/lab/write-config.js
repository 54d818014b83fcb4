// Writes the config of the lab's own gateway. Usage: node write-config.js PORT FILE
import { writeFileSync } from "node:fs";
import { stringify } from "smol-toml";
import { labConfig } from "../support/config.js";

const [port, file] = process.argv.slice(2);
writeFileSync(file, stringify(labConfig(Number(port))));
