// One client for a shell through Tower and for a shell attached to directly, so that it costs both the same.
// It keeps no output and polls for nothing, unlike the tests' Terminal.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { apply, kubectl, lab, uniqueName } from "../support/index.js";

export const PROMPT = "$ ";
const SIZE = { cols: 120, rows: 30 };
const PATIENCE_MS = 300_000;

export class Shell {
  bytes = 0;
  #waiter;
  #tail = "";

  /** @param {(keys: string) => void} type */
  constructor(type) {
    this.type = type;
  }

  /** @param {Buffer} data */
  receive(data) {
    this.bytes += data.length;
    if (!this.#waiter) return;
    const { marker, resolve } = this.#waiter;
    const across = this.#tail + data.toString("latin1", 0, marker.length);
    this.#tail = (this.#tail + data.toString("latin1", Math.max(0, data.length - marker.length))).slice(-marker.length);
    if (across.includes(marker) || data.includes(marker)) resolve(performance.now());
  }

  /** @param {string} why */
  closed(why) {
    this.failure ??= new Error(`the shell closed: ${why}`);
    this.#waiter?.reject(this.failure);
  }

  /** Gives the moment at which `marker` next arrives. */
  until(marker) {
    let timer;
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      this.#waiter = { marker, resolve, reject };
      this.#tail = "";
      timer = setTimeout(() => reject(new Error(`no ${JSON.stringify(marker)} after ${this.#tail}`)), PATIENCE_MS);
    }).finally(() => {
      clearTimeout(timer);
      this.#waiter = undefined;
    });
  }

  /** Milliseconds from typing `keys` until `marker` arrives. */
  async time(keys, marker) {
    const arrival = this.until(marker);
    const began = performance.now();
    this.type(keys);
    return (await arrival) - began;
  }

  /** Milliseconds until a command has finished. The quotes keep its echo from matching. */
  run(command) {
    return this.time(`${command}; echo fini''shed\r`, "finished");
  }

  /** Types `text` at the prompt, a key at a time, and gives each echo's delay. */
  async echoes(text, pauseMs) {
    const delays = [];
    for (const key of text) {
      await sleep(pauseMs);
      delays.push(await this.time(key, key));
    }
    return delays;
  }
}

/** A session's terminal, once it shows the prompt. */
export async function openShell(client, id) {
  const { ticket } = await client.act(id, "ticket");
  const url = `${client.url.replace(/^http/, "ws")}/api/v1/sessions/${id}/terminal`;
  const socket = new WebSocket(url, ["tower.v1", `ticket.${ticket}`]);
  const shell = new Shell((keys) => socket.send(Buffer.from(keys)));
  socket.on("open", () => socket.send(JSON.stringify({ type: "resize", ...SIZE })));
  socket.on("message", (data, binary) => {
    if (binary) {
      shell.receive(data);
      socket.send(JSON.stringify({ type: "ack", bytes: shell.bytes }));
    } else if (JSON.parse(data).type === "ended") {
      shell.closed(String(data));
    }
  });
  socket.on("error", (error) => shell.closed(error.message)).on("close", (code) => shell.closed(`code ${code}`));
  await shell.until(PROMPT);
  return shell;
}

/** The peer: the same image's shell in a pod with a TTY, over the API server's WebSocket. Nothing is recorded. */
export async function attachDirectly(bench) {
  const { cluster, namespace } = bench.app;
  const name = uniqueName("direct-");
  const container = { name: "shell", image: lab.debug_image, command: ["/bin/sh"], stdin: true, tty: true };
  const spec = { containers: [container], terminationGracePeriodSeconds: 0 };
  await apply(cluster, { apiVersion: "v1", kind: "Pod", metadata: { name, namespace }, spec });
  bench.defer(() => kubectl(cluster, ["delete", "pod", name, "-n", namespace]));
  await kubectl(cluster, ["wait", "pod", name, "-n", namespace, "--for=condition=Ready", "--timeout=120s"]);

  const { server, ca, token } = credentials(lab.clusters[cluster].kubeconfig);
  const url = `${server}/api/v1/namespaces/${namespace}/pods/${name}/attach?stdin=true&stdout=true&tty=true`;
  const socket = new WebSocket(url, "v5.channel.k8s.io", { ca, headers: { authorization: `Bearer ${token}` } });
  bench.defer(() => socket.terminate());
  // A frame's first byte is its channel: 0 is input, 1 output and 4 the size.
  const shell = new Shell((keys) => socket.send(Buffer.from(`\x00${keys}`)));
  socket.on("message", (data) => data[0] === 1 && shell.receive(data.subarray(1)));
  socket.on("error", (error) => shell.closed(error.message)).on("close", (code) => shell.closed(`code ${code}`));
  await once(socket, "open");
  socket.send(Buffer.from(`\x04${JSON.stringify({ Width: SIZE.cols, Height: SIZE.rows })}`));
  await shell.time("\r", PROMPT);
  return shell;
}

/** @param {string} kubeconfig one of the lab's, which are JSON */
export function credentials(kubeconfig) {
  const { clusters, users } = JSON.parse(readFileSync(kubeconfig, "utf8"));
  const { server, "certificate-authority-data": authority } = clusters[0].cluster;
  return { server, ca: Buffer.from(authority, "base64"), token: users[0].user.token };
}
