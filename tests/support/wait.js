import { setTimeout as sleep } from "node:timers/promises";

/** Waits are this many times as long on a machine that is emulated. */
const SLOWNESS = Number(process.env.TOWER_SLOWNESS ?? 1);

/**
 * Polls until `check` gives something truthy, and returns that. If `check` throws, the wait fails at once.
 * @template T
 * @param {string | (() => string)} what is awaited, for the error
 * @param {() => T | Promise<T>} check
 * @returns {Promise<NonNullable<Exclude<T, false>>>}
 */
export async function until(what, check, { timeout = 90_000, interval = 200 } = {}) {
  const deadline = Date.now() + timeout * SLOWNESS;
  for (;;) {
    const result = await check();
    if (result) return /** @type {any} */ (result);
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${typeof what === "string" ? what : what()}`);
    await sleep(interval);
  }
}
