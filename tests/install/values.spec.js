// What an operator starts from: the commented config, the chart's values and the bucket's script.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { parse } from "smol-toml";
import { merge } from "../support/config.js";
import { freePort, kubectl, lab, root, run, scratchFolder, signIn, startGateway, tryRun } from "../support/index.js";
import { CHART } from "./release.js";

const EXAMPLE = readFileSync(join(root, "deploy/tower.example.toml"), "utf8");

function render(config, ...flags) {
  const file = join(scratchFolder(), "tower.toml");
  writeFileSync(file, config);
  return tryRun("helm", ["template", "tower", CHART, "--set", "image=tower", "--set-file", `config=${file}`, ...flags]);
}

test("a gateway starts on the example config with every optional line switched on", async () => {
  // Its addresses become the lab's, or a port where nothing listens. Tower never calls the ticket system.
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  const example = parse(EXAMPLE.replace(/^#(?=\S)/gm, "").replace(/https?:\/\/(?!issues)[\w.:]+/g, nowhere));
  const gateway = await startGateway({}, { start: false });
  const { listen, public_url, oidc, store } = gateway.config;
  const ofLab = { listen, public_url, oidc: { issuer: oidc.issuer }, store: { endpoint: store.endpoint } };
  gateway.config = merge(structuredClone(example), ofLab);
  gateway.configure({});

  const copies = {
    "prod.kubeconfig": lab.clusters.prod.gateway_kubeconfig,
    "signing.key": lab.signing_key,
    "signing-old.pub": lab.signer_key,
    "trusted_root.json": lab.trusted_root,
  };
  const texts = {
    "oidc-client-secret": oidc.client_secret,
    "store-secret-key": store.secret_key,
    "argocd-token": "token",
    "backstage-token": "token",
    "webhook-secret": "a secret that is long enough to sign with",
    "slack-url": nowhere,
    "catalog-info.yaml": "{apiVersion: backstage.io/v1alpha1, kind: Group, metadata: {name: shop-team}, spec: {}}",
  };
  for (const [name, source] of Object.entries(copies)) copyFileSync(source, join(gateway.dir, name));
  for (const [name, text] of Object.entries(texts)) writeFileSync(join(gateway.dir, name), text);

  await gateway.start();
  const apps = await (await signIn(gateway, "admin")).get("apps");
  expect(apps.text).toContain("shop-prod");
  await gateway.stop();
});

test("the chart takes the example config, also as Windows saves it", async () => {
  const plain = await render(EXAMPLE, "--set", "ingress.enabled=true");
  expect(plain.stdout).toContain('host: "tower.example.com"');
  const fromWindows = await render(`\ufeff${EXAMPLE.replaceAll("\n", "\r\n")}`, "--set", "ingress.enabled=true");
  expect(fromWindows).toEqual(plain);
  const withChannels = await render(EXAMPLE.replace(/^#(?!listen|database|replica_url)(?=\S)/gm, ""));
  expect(withChannels).toMatchObject({ code: 0, stderr: "" });
});

test("the API server takes the chart with projected tokens and the OpenShift switch", async () => {
  const { stdout } = await render(EXAMPLE, "-n", "tower", "--set", "openshift=true,projectedTokens.dev=tower-dev");
  const made = await kubectl("dev", ["apply", "--dry-run=server", "-o", "json", "-f", "-"], { input: stdout });
  const object = (wanted) => JSON.parse(made).items.find(({ kind }) => kind === wanted);
  expect(object("Deployment").spec.template.spec.volumes[0].projected.sources).toContainEqual({
    serviceAccountToken: expect.objectContaining({ path: "dev", audience: "tower-dev" }),
  });
  expect(object("Role").rules).toMatchObject([{ resourceNames: ["nonroot-v2"], verbs: ["use"] }]);
  expect(object("RoleBinding").subjects).toEqual([{ kind: "ServiceAccount", namespace: "tower", name: "tower" }]);
});

test("the chart refuses values that could not work, or that would expose a secret", async () => {
  const cases = [
    [EXAMPLE, ["--set", "image="], "image is empty"],
    ["", [], "config is empty"],
    ["[oidc]", [], "public_url must be an http or https address"],
    [EXAMPLE, ["--set", "replicas=2"], "SQLite serves one replica"],
    [EXAMPLE, ["--set", "replica=2"], "'replica' not allowed"],
    [EXAMPLE.replace("#listen", "listen"), [], "remove listen, which the chart sets"],
    [EXAMPLE.replace('{ file = "store-secret-key" }', '"plain"'), [], "secret_key would be readable in a ConfigMap"],
    [EXAMPLE.replace(/#argocd.*/, 'argocd = { token = "plain" }'), [], "token would be readable in a ConfigMap"],
    [`${EXAMPLE}[notifications.slack]\nurl = "https://example.com/plain"`, [], "Slack's url is a secret"],
    ...[
      'slack = { url = "https://a" }',
      'slack.url = "https://a"',
      '[notifications.routes.a.slack]\nurl = "https://a"',
    ].map((line) => [`${EXAMPLE}[notifications.routes.a]\n${line}`, [], "Slack's url is a secret"]),
    [EXAMPLE, ["--set", "requireNamespace=platform"], "these values are for the namespace platform"],
    [EXAMPLE, ["--set", "monitoring.rules.enabled=true,monitoring.rules.disabled={Up}"], "there is no alert Up"],
  ];
  for (const [config, flags, message] of cases) {
    expect(await render(config, ...flags)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
  }
});

test("the bucket's script can run again, and its key can put and get but neither list nor delete", async () => {
  const { endpoint, bucket, secret_key, admin_access_key, admin_secret_key } = lab.store;
  const env = { MC_CONFIG_DIR: scratchFolder(), TOWER_SECRET_KEY: secret_key };
  await run("mc", ["alias", "set", "admin", endpoint, admin_access_key, admin_secret_key], { env });
  await run(join(root, "deploy/bucket/minio.sh"), ["admin", bucket], { env });
  expect(await run("mc", ["retention", "info", "--default", `admin/${bucket}`], { env })).toMatch(/COMPLIANCE.*365/s);

  await run("mc", ["alias", "set", "key", endpoint, "tower", secret_key, "--api", "s3v4"], { env });
  const object = `key/${bucket}/bucket-test`;
  await run("mc", ["pipe", object], { env, input: "kept" });
  for (const args of [
    ["ls", `key/${bucket}`],
    ["rm", object],
  ]) {
    expect(await tryRun("mc", args, { env })).toMatchObject({ code: 1, stderr: expect.stringMatching(/denied/i) });
  }
  expect(await run("mc", ["cat", object], { env })).toBe("kept");
});
