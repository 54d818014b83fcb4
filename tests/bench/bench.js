// What every measure is given.
import { readFileSync } from "node:fs";
import { chromium } from "@playwright/test";
import playwright from "../../playwright.config.js";
import { makeApp, signIn, startGateway } from "../support/index.js";
import { openShell } from "./shell.js";

/** The benchmarks call faster than a person may. Every other limit is the default. */
const CONFIG = { limits: { requests_per_second: 100_000 } };

/** Playwright would exit on Ctrl-C before the namespaces have been removed. */
const OWN_SIGNALS = { handleSIGINT: false, handleSIGTERM: false };

const LOG_LINE = "2030-01-31T12:00:00Z \\033[32mINFO\\033[0m GET /checkout/8f3a status=200 upstream=cache took=12ms";
/** A cast escapes each line's two colour codes and its end, and frames each event. */
const CAST_BYTES_PER_PRINTED = 1.16;

export class Bench {
  #browser;
  #recordings = new Map();
  #undo = [];

  /** @param {boolean} quick */
  static async start(quick) {
    const bench = Object.assign(new Bench(), { quick });
    [bench.gateway, bench.app] = await Promise.all([startGateway(CONFIG), makeApp()]);
    bench.owner = await signIn(bench.gateway, "owner");
    return bench;
  }

  /** @type {<T>(full: T, small: T) => T} */
  size(full, small) {
    return this.quick ? small : full;
  }

  /** Runs when the measure is over, however it ends, and before what was deferred earlier. */
  defer(undo) {
    this.#undo.unshift(undo);
  }

  async tidy() {
    for (const undo of this.#undo.splice(0)) await Promise.resolve().then(undo).catch(console.error);
  }

  async stop() {
    await this.tidy();
    await Promise.all([this.#browser?.close(), this.gateway.stop(), this.app.remove()]);
  }

  async browser() {
    return (this.#browser ??= await chromium.launch({ ...playwright.use.launchOptions, ...OWN_SIGNALS }));
  }

  /** A gateway that has done nothing yet, for this measure alone. */
  async freshGateway(overrides = {}) {
    const gateway = await startGateway({ ...CONFIG, ...overrides });
    this.defer(() => gateway.stop());
    return gateway;
  }

  /** A held copy of the benchmarks' app, which is ended with the measure unless it has ended by then. */
  async session(client = this.owner, fields = {}) {
    const { id } = await client.createSession({ ...this.app.target, hold: true, minutes: 60, ...fields });
    this.defer(async () => {
      await client.post(`sessions/${id}/end`);
      await client.settled(id);
    });
    return id;
  }

  /** A new session, at its prompt. */
  async shell(client = this.owner) {
    const id = await this.session(client);
    return { id, shell: await openShell(client, id) };
  }

  /** Prints until the cast will be about this large. Gives the session's id, before it has ended. */
  async print(megabytes, client = this.owner) {
    const { id, shell } = await this.shell(client);
    const bytes = Math.round((megabytes * 1e6) / CAST_BYTES_PER_PRINTED);
    return { id, milliseconds: await shell.run(`yes "$(printf '${LOG_LINE}')" | head -c ${bytes} | cat`) };
  }

  /** A sealed recording of about this size, on the shared gateway. */
  async recording(megabytes) {
    if (!this.#recordings.has(megabytes)) {
      const { id } = await this.print(megabytes);
      this.#recordings.set(megabytes, { id, bytes: (await this.owner.end(id)).recording.bytes });
    }
    return this.#recordings.get(megabytes);
  }

  /** Measures a small recording and one ten times as large. Gives what makes a row of one of the results' keys. */
  async compareSizes(measure) {
    const small = await measure(this.size(25, 1));
    const large = await measure(this.size(250, 10));
    return (what, unit, key, target) => ({
      measure: `${what}, ${large.name}`,
      unit,
      tower: [large[key]],
      peer: { name: small.name, samples: [small[key]] },
      target,
    });
  }

  /** Takes turns, and swaps who goes first, so that a drift of the machine falls on both. */
  async alternate(rounds, tower, peer) {
    const samples = [[], []];
    for (let round = 0; round < rounds; round++) {
      for (const side of round % 2 ? [1, 0] : [0, 1]) samples[side].push(await [tower, peer][side](round));
    }
    return samples.map((side) => side.flat());
  }
}

/** A process's resident memory in MB: now (`VmRSS`), or at its highest (`VmHWM`). */
export function residentMegabytes({ pid }, field = "VmRSS") {
  const [, kibibytes] = new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  return (kibibytes * 1024) / 1e6;
}

/** How many milliseconds `action` takes. */
export async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}
