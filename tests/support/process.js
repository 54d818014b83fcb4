import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { lab } from "./lab.js";

/** @typedef {{input?: string | Buffer, cwd?: string, env?: Record<string, string | undefined>, timeout?: number}} RunOptions */

/**
 * Runs a program, with the lab's tools on PATH.
 * @param {string} program
 * @param {string[]} args
 * @param {RunOptions} [options]
 * @returns {Promise<{code: number | null, stdout: string, stderr: string}>}
 */
export async function tryRun(program, args, { input, cwd, env, timeout = 300_000 } = {}) {
  const child = spawn(program, args, {
    cwd,
    timeout,
    env: { ...process.env, PATH: `${lab.bin}:${process.env.PATH}`, ...env },
  });
  // A program may exit without reading its input; its status tells the rest.
  child.stdin.on("error", () => {}).end(input);
  const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
  return { code, stdout, stderr };
}

/**
 * As `tryRun`, but gives the output and throws on failure.
 * @param {string} program
 * @param {string[]} args
 * @param {RunOptions} [options]
 */
export async function run(program, args, options) {
  const { code, stdout, stderr } = await tryRun(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} exited with ${code}: ${stderr || stdout}`);
  return stdout;
}

/**
 * Starts a server that the kernel ends with this process, however that ends.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 */
export const spawnServer = (program, args, options = {}) =>
  spawn("setpriv", ["--pdeathsig", "KILL", program, ...args], options);
