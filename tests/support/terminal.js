import { once } from "node:events";
import { StringDecoder } from "node:string_decoder";
import WebSocket from "ws";
import { until } from "./wait.js";

/**
 * Connects to a session's terminal as a browser does.
 * @param {import("./client.js").Client} client
 * @param {string} id
 * @param {{cols?: number, rows?: number, ack?: boolean, watch?: boolean}} [options] `ack: false` plays a browser that
 *   has stopped reading
 */
export async function openTerminal(client, id, { cols = 120, rows = 30, ack = true, watch = false } = {}) {
  const { ticket } = await client.act(id, watch ? "watch" : "ticket");
  const url = `${client.url.replace(/^http/, "ws")}/api/v1/sessions/${id}/terminal`;
  const terminal = new Terminal(
    new WebSocket(url, ["tower.v1", `ticket.${ticket}`], { headers: { cookie: client.cookie } }),
    ack,
  );
  await once(terminal.socket, "open");
  terminal.resize(cols, rows);
  return terminal;
}

export class Terminal {
  /** All that it has shown. */
  output = "";
  /** @type {Buffer[]} The same, as it arrived. */
  frames = [];
  bytes = 0;
  /** @type {any[]} The control messages that it has received. */
  messages = [];
  #commands = 0;

  /**
   * @param {WebSocket} socket
   * @param {boolean} acknowledges may be changed at any time
   */
  constructor(socket, acknowledges) {
    this.socket = socket;
    this.acknowledges = acknowledges;
    const decoder = new StringDecoder();
    socket.on("message", (/** @type {Buffer} */ data, binary) => {
      if (!binary) return void this.messages.push(JSON.parse(data.toString()));
      this.output += decoder.write(data);
      this.frames.push(data);
      this.bytes += data.length;
      if (this.acknowledges) this.ack();
    });
    // Every error is followed by "close".
    socket.on("error", () => {});
    /** @type {Promise<{code: number, reason: string}>} */
    this.closed = new Promise((resolve) =>
      socket.on("close", (code, reason) => resolve({ code, reason: String(reason) })),
    );
  }

  /** @param {object} message */
  send(message) {
    this.socket.send(JSON.stringify(message));
  }

  ack() {
    this.send({ type: "ack", bytes: this.bytes });
  }

  /** @type {(cols: number, rows: number) => void} */
  resize(cols, rows) {
    this.send({ type: "resize", cols, rows });
  }

  /** @param {string | Buffer} keys Enter is "\r" */
  type(keys) {
    this.socket.send(Buffer.from(keys));
  }

  /**
   * Waits until the output, from the character `from` on, holds a text or a pattern. Gives that output.
   * @param {string | RegExp} wanted
   * @param {{from?: number, timeout?: number}} [options]
   */
  waitFor(wanted, { from = 0, timeout } = {}) {
    return this.#until(`output ${wanted}`, timeout, () => {
      const output = this.output.slice(from);
      return (typeof wanted === "string" ? output.includes(wanted) : wanted.test(output)) && output;
    });
  }

  waitForPrompt() {
    return this.waitFor("$ ");
  }

  /**
   * Gives the first control message of a type, or that meets a condition.
   * @param {string | ((message: any) => unknown)} wanted
   * @param {{timeout?: number}} [options]
   */
  waitForMessage(wanted, { timeout } = {}) {
    const matches = typeof wanted === "string" ? (/** @type {any} */ { type }) => type === wanted : wanted;
    return this.#until(`the message ${wanted}`, timeout, () => this.messages.find(matches));
  }

  /**
   * Runs a command line, and gives what it printed, without the echo and the prompt.
   * @param {string} command
   * @param {{timeout?: number}} [options]
   */
  async run(command, { timeout } = {}) {
    await this.waitForPrompt();
    const from = this.output.length;
    const n = ++this.#commands;
    // The quotes keep the echo of what is typed from matching.
    this.type(`echo be''gin-${n}; ${command}; echo e''nd-${n}\r`);
    const output = await this.waitFor(`end-${n}\r\n`, { from, timeout });
    const begin = `begin-${n}\r\n`;
    return output
      .slice(output.indexOf(begin) + begin.length, output.lastIndexOf(`end-${n}\r\n`))
      .replaceAll("\r\n", "\n")
      .trim();
  }

  async close() {
    this.socket.close();
    await this.closed;
  }

  /** @type {<T>(what: string, timeout: number | undefined, check: () => T) => Promise<NonNullable<Exclude<T, false>>>} */
  #until(what, timeout, check) {
    const describe = () =>
      `${what}, after ${JSON.stringify(this.output.slice(-600))} and ${JSON.stringify(this.messages.slice(-3))}`;
    return until(
      describe,
      () => {
        const result = check();
        if (!result && this.socket.readyState === WebSocket.CLOSED)
          throw new Error(`the terminal closed before ${describe()}`);
        return result;
      },
      { timeout, interval: 20 },
    );
  }
}
