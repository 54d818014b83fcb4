import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { lab, scratchFolder } from "../../support/index.js";

/**
 * Stands between a gateway and a real API server, and notes each call. It passes no attach on.
 * @param {string} cluster
 * @param {{dryRunPods?: boolean}} [options] turns the creation of a pod into a dry run, and notes the answer
 */
export async function observeApiServer(cluster, { dryRunPods = false } = {}) {
  const config = JSON.parse(readFileSync(lab.clusters[cluster].gateway_kubeconfig, "utf8"));
  const real = config.clusters[0].cluster;
  const authority = real["certificate-authority-data"];
  const ca = authority ? Buffer.from(authority, "base64") : readFileSync(real["certificate-authority"]);
  const agent = new Agent({ ca, keepAlive: true });
  /** @type {{method: string, path: string, answer?: any}[]} */
  const calls = [];

  const server = createServer((incoming, outgoing) => {
    const url = new URL(incoming.url, real.server);
    const call = { method: incoming.method, path: url.pathname };
    calls.push(call);
    const dryRun = dryRunPods && call.method === "POST" && call.path.endsWith("/pods");
    if (dryRun) url.searchParams.set("dryRun", "All");
    const headers = { ...incoming.headers, host: url.host };
    const forwarded = request(url, { method: incoming.method, headers, agent }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
      if (!dryRun) return;
      const chunks = [];
      answer.on("data", (chunk) => chunks.push(chunk));
      answer.on("end", () => (call.answer = JSON.parse(Buffer.concat(chunks))));
    });
    incoming.pipe(forwarded).on("error", () => outgoing.destroy());
    outgoing.on("close", () => outgoing.writableFinished || forwarded.destroy());
  });
  // As an API server does. After the default of 5 s, a write could meet a closing connection.
  server.keepAliveTimeout = 120_000;
  server.on("upgrade", (_, socket) =>
    socket.end("HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");

  config.clusters[0].cluster = { server: `http://127.0.0.1:${server.address().port}` };
  const kubeconfig = join(scratchFolder(), "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(config));
  return {
    kubeconfig,
    calls,
    close() {
      server.close();
      server.closeAllConnections();
      agent.destroy();
    },
  };
}
