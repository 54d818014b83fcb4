// Traefik as the Ingress controller of one class on dev. It runs on this machine, which has routes to the pods.
import { X509Certificate, createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, lab, run, scratchFolder } from "../support/index.js";
import { spawnServer } from "../support/process.js";

/** A certificate for localhost, as a TLS Secret's data, and the hash by which Chromium is told to trust it alone. */
export async function makeCertificate() {
  const cwd = scratchFolder();
  const flags = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout tls.key -out tls.crt";
  const names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  await run("openssl", ["req", ...flags.split(" "), ...names], { cwd });
  const data = Object.fromEntries(["tls.crt", "tls.key"].map((name) => [name, readFileSync(join(cwd, name), "utf8")]));
  const key = new X509Certificate(data["tls.crt"]).publicKey.export({ type: "spki", format: "der" });
  return { data, pin: createHash("sha256").update(key).digest("base64") };
}

/** It serves the Ingresses of the Helm release `name`, with Traefik's default timeouts. */
export async function startTraefik(name) {
  const [port, accessLog] = [await freePort(), join(scratchFolder(), "access.log")];
  const flags = {
    "entryPoints.websecure.address": `127.0.0.1:${port}`,
    "entryPoints.websecure.http.tls": true,
    "providers.kubernetesIngress.namespaces": "tower",
    "providers.kubernetesIngress.labelSelector": `app.kubernetes.io/instance=${name}`,
    "accessLog.filePath": accessLog,
    "accessLog.format": "json",
    "global.checkNewVersion": false,
    "global.sendAnonymousUsage": false,
    "log.level": "ERROR",
  };
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const env = { PATH: process.env.PATH, KUBECONFIG: lab.clusters.dev.kubeconfig };
  const server = spawnServer("traefik", args, { env, cwd: scratchFolder(), stdio: ["ignore", "inherit", "inherit"] });
  return {
    url: `https://localhost:${port}`,
    /** The requests that have ended. */
    requests: () => readFileSync(accessLog, "utf8").split("\n").filter(Boolean).map(JSON.parse),
    stop: () => server.kill("SIGKILL"),
  };
}
