import { randomInt } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { lab } from "./lab.js";
import { scratchFolder } from "./scratch.js";

/** @param {import("node:net").Server} server */
async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

/**
 * Gives nothing if the address is taken.
 * @param {import("node:net").ListenOptions} address
 */
async function occupy(address) {
  const server = createServer().unref();
  try {
    await once(server.listen(address), "listening");
    return server;
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EADDRINUSE") throw error;
  }
}

/**
 * A port that stays this process's own, also while nothing listens on it. It lies below the ports that the kernel
 * hands out, and a socket in the abstract namespace keeps other test processes off it.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(20_000, 30_000);
    const server = (await occupy({ path: `\0tower-test-port-${port}` })) && (await occupy({ port, host: "127.0.0.1" }));
    if (!server) continue;
    await once(server.close(), "close");
    return port;
  }
}

/**
 * Stands between one gateway and a service, so that a test can take the service away from that gateway alone.
 * @param {string} target a URL
 * @param {{quietMillis?: number}} [options] drops a connection that has been quiet for so long, as load balancers do
 */
export async function tcpProxy(target, { quietMillis = 0 } = {}) {
  const { hostname, port, protocol } = new URL(target);
  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  let state = "open";
  /** @type {(from: import("node:net").Socket, to: import("node:net").Socket) => void} */
  const forward = (from, to) => {
    sockets.add(from.setNoDelay().unref());
    from.on("error", () => to.destroy()).on("close", () => sockets.delete(from));
    from.setTimeout(quietMillis, () => from.resetAndDestroy());
    if (state === "open") from.pipe(to);
  };
  const server = createServer({ allowHalfOpen: true }, (near) => {
    if (state === "cut") return void near.resetAndDestroy();
    const far = connect({
      host: hostname,
      port: Number(port || (protocol === "https:" ? 443 : 80)),
      allowHalfOpen: true,
    });
    forward(near, far);
    forward(far, near);
  }).unref();
  const ownPort = await listen(server);
  const url = Object.assign(new URL(target), { host: `127.0.0.1:${ownPort}` }).href.replace(/\/$/, "");
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  return {
    /** The target's URL, through the proxy. */
    url,
    port: ownPort,
    /** Drops every connection and refuses new ones. */
    cut() {
      state = "cut";
      dropAll();
    },
    /** Passes nothing on, and closes nothing: a network that has gone dark. */
    stall() {
      state = "stalled";
      sockets.forEach((socket) => socket.unpipe().pause());
    },
    /** Takes connections again. Stalled ones are dropped. */
    restore() {
      if (state === "stalled") dropAll();
      state = "open";
    },
    close() {
      server.close();
      dropAll();
    },
  };
}

/**
 * A proxy to a cluster's API server. Give `{cluster: {[name]: {kubeconfig}}}` to `startGateway`.
 * @param {string} name
 * @param {Parameters<typeof tcpProxy>[1]} [options]
 */
export async function clusterThrough(name, options) {
  const proxy = await tcpProxy(lab.clusters[name].server, options);
  const config = JSON.parse(readFileSync(lab.clusters[name].gateway_kubeconfig, "utf8"));
  config.clusters[0].cluster.server = proxy.url;
  const kubeconfig = join(scratchFolder(), "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(config));
  return { ...proxy, kubeconfig };
}
