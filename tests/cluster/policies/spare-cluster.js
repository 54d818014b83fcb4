// A real API server with no node and no controllers. Tests may take its policies away, which the lab's cannot spare.
import { randomBytes } from "node:crypto";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { merge } from "../../support/config.js";
import { freePort, lab, root, run, scratchFolder, until } from "../../support/index.js";
import { spawnServer } from "../../support/process.js";
import { apiServer } from "./api-server.js";

const GATEWAY = "tower-gateway";

export async function startSpareCluster() {
  const cwd = scratchFolder();
  const key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
  for (const command of [
    `${key} -keyout ca.key -out ca.crt -subj /CN=spare-ca`,
    `${key} -keyout tls.key -out tls.crt -subj /CN=spare -CA ca.crt -CAkey ca.key
      -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1`,
  ]) {
    await run("openssl", command.split(/\s+/), { cwd });
  }

  const [port, etcd, peers] = [await freePort(), `http://127.0.0.1:${await freePort()}`, await freePort()];
  const tokens = { admin: randomBytes(16).toString("hex"), [GATEWAY]: randomBytes(16).toString("hex") };
  const accounts = `${tokens.admin},admin,1,system:masters\n${tokens[GATEWAY]},${GATEWAY},2\n`;
  writeFileSync(join(cwd, "tokens.csv"), accounts);
  const [kubeconfig, gatewayKubeconfig] = Object.entries(tokens).map(([name, token]) => {
    const authority = readFileSync(join(cwd, "ca.crt"), "base64");
    const config = {
      "current-context": name,
      clusters: [{ name, cluster: { server: `https://127.0.0.1:${port}`, "certificate-authority-data": authority } }],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
    };
    writeFileSync(join(cwd, name), JSON.stringify(config), { mode: 0o600 });
    return join(cwd, name);
  });

  copyFileSync(join(root, "deploy/audit/policy.yaml"), join(cwd, "audit.yaml"));
  const start = (program, flags) => spawnServer(join(lab.bin, program), flags.split(/\s+/), { cwd, stdio: "ignore" });
  const servers = [
    start(
      "etcd",
      `--unsafe-no-fsync --listen-client-urls=${etcd} --advertise-client-urls=${etcd}
      --listen-peer-urls=http://127.0.0.1:${peers}`,
    ),
    start(
      "kube-apiserver",
      `--etcd-servers=${etcd} --bind-address=127.0.0.1 --secure-port=${port} --advertise-address=127.0.0.1
      --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 --authorization-mode=RBAC
      --token-auth-file=tokens.csv --tls-cert-file=tls.crt --tls-private-key-file=tls.key
      --service-account-issuer=https://spare --service-account-key-file=tls.crt
      --service-account-signing-key-file=tls.key --audit-policy-file=audit.yaml --audit-log-path=audit.log`,
    ),
  ];
  const api = apiServer({ kubeconfig, subject: GATEWAY });
  await until("the spare API server", () => {
    if (servers.some(({ exitCode }) => exitCode !== null)) throw new Error("the spare API server or its etcd exited");
    return api.exists("/readyz").catch(() => false);
  });

  return {
    api,
    auditLog: join(cwd, "audit.log"),
    /** The `clusters` of a gateway that has only this one. */
    clusters: [{ name: "spare", tier: "flight", kubeconfig: gatewayKubeconfig }],
    /** Installs or upgrades the policies chart, which also undoes any damage to its objects. */
    install(overrides = {}, chart = join(root, "policies")) {
      const values = {
        gateway: { user: GATEWAY },
        debugImages: [lab.debug_image, lab.toolbox_image],
        reaper: { image: "tower" },
      };
      const flags = "--install --namespace tower --create-namespace --force-conflicts --values -".split(" ");
      const args = ["upgrade", "policies", chart, "--kubeconfig", kubeconfig, ...flags];
      return run("helm", args, { input: JSON.stringify(merge(values, overrides)) });
    },
    /** Installs it with exactly the values of this file. */
    installValues(file) {
      const flags = ["--kubeconfig", kubeconfig, "--namespace", "tower", "--create-namespace", "--values", file];
      return run("helm", ["install", "policies", join(root, "policies"), ...flags]);
    },
    stop: () => servers.forEach((server) => server.kill("SIGKILL")),
  };
}
