// A release of the gateway chart on the dev cluster, as an operator would make it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { merge } from "../support/config.js";
import { apply, freePort, kubeGet, kubectl, lab, labConfig, root, run } from "../support/index.js";
import { scratchFolder, uniqueName, until } from "../support/index.js";
import { spawnServer } from "../support/process.js";

export const CHART = join(root, "deploy/chart");

/** The lab's own provider is on loopback, which pods cannot reach. This one is on the lab's network. */
export async function startIdentityProvider() {
  const issuer = `http://${lab.host_address}:${await freePort()}`;
  const server = spawnServer(process.execPath, [join(root, "tests/lab/identity-provider.js"), issuer], {
    env: { ...process.env, CLIENT_SECRET: lab.oidc.client_secret },
    stdio: "ignore",
  });
  await until("the identity provider", () => fetch(`${issuer}/jwks`).catch(() => false));
  return { issuer, stop: () => server.kill() };
}

export class Release {
  name = uniqueName("tower-");
  /** What the test made for it, besides the chart's objects. */
  #objects = [];
  #selector = `app.kubernetes.io/instance=${this.name}`;

  /** It reaches dev as its pod's ServiceAccount, and prod with a kubeconfig. */
  constructor(issuer) {
    this.config = merge(labConfig(80), {
      listen: null,
      database: null,
      oidc: { issuer, client_secret: { file: "oidc-client-secret" } },
      store: { secret_key: { file: "store-secret-key" } },
      evidence: { signing_key: { file: "signing.key" }, log: null },
      clusters: [
        { name: "dev", tier: "ground" },
        { name: "prod", tier: "flight", kubeconfig: "prod.kubeconfig" },
      ],
    });
    this.values = {
      image: lab.gateway_image,
      secrets: [this.name],
      serviceAccount: { create: false, name: "gateway-dev" },
      ingress: { enabled: true, className: "nginx", tlsSecretName: "tower-tls" },
    };
  }

  async create(object) {
    this.#objects.push(object);
    await apply("dev", object);
  }

  createSecret(name, stringData) {
    return this.create({ apiVersion: "v1", kind: "Secret", metadata: { name, namespace: "tower" }, stringData });
  }

  async install(values) {
    await this.createSecret(this.name, {
      "oidc-client-secret": lab.oidc.client_secret,
      "store-secret-key": lab.store.secret_key,
      "signing.key": readFileSync(lab.signing_key, "utf8"),
      "prod.kubeconfig": readFileSync(lab.clusters.prod.gateway_kubeconfig, "utf8"),
    });
    this.values = merge(this.values, values);
    await this.upgrade({});
  }

  /** Changes the config, and waits until only pods with the new one are left. */
  async upgrade(overrides) {
    const before = (await this.pods()).map(({ name }) => name);
    this.config = merge(this.config, overrides);
    const [values, config] = ["values.json", "tower.toml"].map((name) => join(scratchFolder(), name));
    writeFileSync(values, JSON.stringify(this.values));
    writeFileSync(config, stringify(this.config));
    await this.#helm("upgrade", "--install", this.name, CHART, "--values", values, "--set-file", `config=${config}`);
    let pods;
    await until(
      () => `the rollout of ${this.name}: ${JSON.stringify(pods)}`,
      async () => {
        pods = await this.pods();
        const renewed = pods.every(({ name, ready }) => ready && !before.includes(name));
        return renewed && pods.length === (this.values.replicas ?? 1);
      },
      { timeout: 180_000, interval: 500 },
    );
  }

  async pods() {
    const { items = [] } = (await kubeGet("dev", ["pods", "-n", "tower", "-l", this.#selector])) ?? {};
    return items.map(({ metadata, status }) => {
      const { ready, restartCount, lastState } = status.containerStatuses?.[0] ?? {};
      return { name: metadata.name, ready, restartCount, lastState };
    });
  }

  /** The replicas that the Service sends requests to. The lab has no kube-proxy, so tests call them directly. */
  async endpoints() {
    const selector = `kubernetes.io/service-name=${this.name}`;
    const { items = [] } = (await kubeGet("dev", ["endpointslices", "-n", "tower", "-l", selector])) ?? {};
    return items.flatMap(({ endpoints, ports }) =>
      (endpoints ?? [])
        .filter(({ conditions }) => conditions.ready)
        .map(({ addresses }) => ({ url: `http://${addresses[0]}:${ports[0].port}` })),
    );
  }

  /** Waits until the Service has a replica for every pod, and gives them. */
  replicas() {
    return until("the Service's endpoints", async () => {
      const endpoints = await this.endpoints();
      return endpoints.length === (this.values.replicas ?? 1) && endpoints;
    });
  }

  uninstall() {
    return this.#helm("uninstall", this.name, "--ignore-not-found");
  }

  async remove() {
    await this.uninstall();
    const flags = ["--ignore-not-found", "--wait=false"];
    await kubectl("dev", ["delete", "pvc", "-n", "tower", "-l", this.#selector, ...flags]);
    const input = { apiVersion: "v1", kind: "List", items: this.#objects };
    await kubectl("dev", ["delete", "--filename", "-", ...flags], { input });
  }

  #helm(...args) {
    return run("helm", [...args, "--kubeconfig", lab.clusters.dev.kubeconfig, "--namespace", "tower"]);
  }
}
