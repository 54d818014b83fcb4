import { expect } from "@playwright/test";
import { tower } from "./gateway.js";

/**
 * Runs `tower doctor`, and gives its findings in their order, as `"area: check": "level: detail Fix: fix"`.
 * @param {string} configFile
 */
export async function runDoctor(configFile) {
  const { code, stdout, stderr } = await tower(["doctor", "--config", configFile]);
  /** @type {Record<string, string>} */
  const findings = {};
  const blocks = stdout.replace(/\n +Fix:/g, " Fix:").split("\n\n");
  for (const block of blocks.slice(0, -1)) {
    const [area, ...lines] = block.split("\n");
    for (const [, level, check, words] of lines.map((line) => /^ +(\w+) +([^:]+): (.*)/.exec(line) ?? [])) {
      expect(words.includes(" Fix: "), `a fix for ${check}`).toBe(level !== "ok");
      findings[`${area}: ${check}`] = `${level}: ${words}`;
    }
  }
  expect(code, stdout + stderr).toBe(Object.values(findings).some((words) => words.startsWith("failure")) ? 1 : 0);
  return findings;
}
