import { once } from "node:events";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { stringify } from "smol-toml";
import { labConfig, merge } from "./config.js";
import { root } from "./lab.js";
import { spawnServer, tryRun } from "./process.js";
import { freePort } from "./proxy.js";
import { scratchFolder } from "./scratch.js";
import { until } from "./wait.js";

export const towerBinary =
  process.env.TOWER_BIN ?? resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/tower");

/**
 * Runs `tower` to its end, and gives `{code, stdout, stderr}`.
 * @type {(args: string[], options?: import("./process.js").RunOptions) => ReturnType<typeof tryRun>}
 */
export const tower = (args, options) => tryRun(towerBinary, args, options);

/** @typedef {{port?: number, binary?: string, env?: Record<string, string>, start?: boolean}} GatewayOptions */

/**
 * Starts a gateway of the test's own, with a new SQLite database, and waits until it is ready.
 * @param {Record<string, any>} [overrides] merged into the lab's config, where null removes a key. The extra key
 *   `cluster` changes clusters by name, as in `{cluster: {dev: {kubeconfig}, prod: null}}`.
 * @param {GatewayOptions} [options] `start: false` only writes the config
 */
export async function startGateway(overrides = {}, options = {}) {
  const gateway = new Gateway(options.port ?? (await freePort()), overrides, options);
  if (options.start !== false) await gateway.start();
  return gateway;
}

export class Gateway {
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;
  #options;
  /** Holds its config, its SQLite database and its log. */
  dir = scratchFolder();
  configFile = join(this.dir, "tower.toml");
  logFile = join(this.dir, "tower.log");

  /**
   * @param {number} port
   * @param {Record<string, any>} overrides
   * @param {GatewayOptions} options
   */
  constructor(port, overrides, options) {
    this.port = port;
    this.url = `http://localhost:${port}`;
    this.config = labConfig(port);
    this.#options = options;
    this.configure(overrides);
  }

  get pid() {
    return this.#process?.pid;
  }

  get running() {
    return this.#process?.exitCode === null && this.#process.signalCode === null;
  }

  /**
   * Changes the config file, for the next start.
   * @param {Record<string, any>} overrides
   */
  configure({ cluster = {}, ...overrides }) {
    this.config = merge(this.config, overrides);
    /** @type {{name: string}[]} */
    const clusters = this.config.clusters ?? [];
    this.config.clusters = clusters
      .filter(({ name }) => cluster[name] !== null)
      .map((one) => merge(one, cluster[one.name] ?? {}));
    writeFileSync(this.configFile, stringify(this.config));
  }

  async start() {
    const { binary = towerBinary, env } = this.#options;
    const log = openSync(this.logFile, "a");
    this.#process = spawnServer(binary, ["serve", "--config", this.configFile], {
      cwd: this.dir,
      env: { ...process.env, ...env },
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    await until(
      () => `the gateway to be ready:\n${this.logs()}`,
      () => {
        if (!this.running) throw new Error(`the gateway exited:\n${this.logs()}`);
        return fetch(`${this.url}/readyz`).then(
          ({ ok }) => ok,
          () => false,
        );
      },
      { interval: 50 },
    );
  }

  /**
   * Sends a signal, and waits until the gateway has exited.
   * @param {NodeJS.Signals} signal
   */
  async kill(signal = "SIGKILL") {
    if (!this.#process || !this.running) return;
    const exited = once(this.#process, "exit");
    this.#process.kill(signal);
    await exited;
  }

  /** A graceful shutdown. */
  stop() {
    return this.kill("SIGTERM");
  }

  /**
   * Stops it if it runs, then starts it on the same port and database.
   * @param {Record<string, any>} [overrides]
   */
  async restart(overrides = {}) {
    await this.stop();
    this.configure(overrides);
    await this.start();
  }

  /** All that it has printed, over every start. */
  logs() {
    return readFileSync(this.logFile, "utf8");
  }
}
