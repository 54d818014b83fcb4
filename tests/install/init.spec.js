// What `tower init` writes, installed and run as it is.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { downloadEvidence, freePort, lab, makeApp, recordSession, root, runDoctor } from "../support/index.js";
import { scratchFolder, signIn, startGateway, tower } from "../support/index.js";
import { startSpareCluster } from "../cluster/policies/spare-cluster.js";
import { CHART } from "./release.js";
import { renderObjects } from "./render.js";

const POLICIES = join(root, "policies");

/** Runs it for the lab's provider and bucket. Gives its outcome, and `file` for the path of what it wrote. */
async function tryInit(url, ...flags) {
  const [given, dir] = [scratchFolder(), join(scratchFolder(), "install")];
  writeFileSync(join(given, "client"), lab.oidc.client_secret);
  writeFileSync(join(given, "store"), lab.store.secret_key);
  const common = {
    dir,
    url,
    issuer: lab.oidc.issuer,
    "client-secret-file": join(given, "client"),
    "admin-group": "tower-admins",
    image: lab.gateway_image,
    "debug-image": lab.debug_image,
    bucket: lab.store.bucket,
    "store-endpoint": lab.store.endpoint,
    "store-access-key": lab.store.access_key,
    "store-secret-file": join(given, "store"),
  };
  const args = Object.entries(common).map(([flag, value]) => `--${flag}=${value}`);
  return { ...(await tower(["init", ...args, ...flags])), file: (name) => join(dir, name) };
}

async function init(url, ...flags) {
  const { code, stderr, file } = await tryInit(url, ...flags);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return file;
}

test("a gateway on its config records a session, and the evidence verifies with its public key", async () => {
  const port = await freePort();
  const file = await init(
    `http://localhost:${port}`,
    `--cluster=dev,tier=ground,kubeconfig=${lab.clusters.dev.gateway_kubeconfig}`,
  );
  expect(readFileSync(file("policies-dev.yaml"), "utf8")).toContain(`user: "${lab.clusters.dev.subject}"`);
  // The chart adds this line too.
  writeFileSync(file("tower.toml"), `listen = "127.0.0.1:${port}"\n${readFileSync(file("tower.toml"), "utf8")}`);
  const [gateway, app] = await Promise.all([startGateway({}, { port, start: false }), makeApp()]);
  gateway.configFile = file("tower.toml");
  try {
    await gateway.start();
    const admin = await signIn(gateway, "admin");
    const { id } = await recordSession(admin, app.target, "echo from-init");
    const { tar } = await downloadEvidence(admin, id);
    const verify = async (key) => (await tower(["verify", tar, "--key", key])).stdout;
    expect(await verify(file("signing.pub"))).toMatch(/^ok +Signature/m);
    expect(await verify(lab.signer_key)).toMatch(/^FAILED +Signature/m);
  } finally {
    await Promise.all([gateway.kill(), app.remove()]);
  }
});

test("with its own label keys, the policies that its values install satisfy the doctor on its config", async () => {
  const spare = await startSpareCluster();
  try {
    const labels = ["--label=app=example.com/service", "--label=env=stage", "--label=tier=no"];
    const file = await init(
      "https://tower.example.com",
      `--cluster=spare,kubeconfig=${spare.clusters[0].kubeconfig}`,
      ...labels,
    );
    await spare.api.namespace("shop", { "example.com/service": "shop", stage: "prod" });
    await spare.installValues(file("policies-spare.yaml"));
    // Those that init leaves to the operator, and the reaper, which has no node to run on.
    const left = ["Cluster spare: Backstop", "Recordings: Transparency log"];
    let findings;
    const notOk = async () => {
      findings = await runDoctor(file("tower.toml"));
      return Object.fromEntries(Object.entries(findings).filter(([, words]) => !words.startsWith("ok")));
    };
    await expect.poll(notOk).toEqual(Object.fromEntries(left.map((name) => [name, expect.stringMatching(/^warning/)])));
    expect(findings["Cluster spare: Flight proof"]).toContain("refuses a self-approved grant in shop");
  } finally {
    spare.stop();
  }
});

test("both charts take its values, and the policies are for the account that the gateway's pod runs as", async () => {
  const flags = "--cluster=prod --namespace=platform --service-account=on --ingress-class=traefik --no-exec=audit";
  const file = await init("https://tower.example.com", ...flags.split(" "), "--monitoring", "--openshift");
  const values = ["--values", file("gateway.yaml"), "--set-file", `config=${file("tower.toml")}`];
  const objects = [
    ...(await renderObjects("tower", CHART, ["-n", "platform", ...values])),
    ...(await renderObjects("tower-policies", POLICIES, ["-n", "platform", "--values", file("policies-prod.yaml")])),
  ];
  const all = (kind) => objects.filter((object) => object.kind === kind);
  const [{ metadata, spec }] = all("Deployment");
  const pod = spec.template.spec;
  const account = `system:serviceaccount:${metadata.namespace}:${pod.serviceAccountName}`;
  const variable = (name) =>
    all("ValidatingAdmissionPolicy")
      .flatMap(({ spec }) => spec.variables)
      .filter((one) => one.name === name);
  expect(new Set(variable("gateway").map(({ expression }) => expression))).toEqual(new Set([`"${account}"`]));
  expect(pod.containers[0].image).toBe(all("CronJob")[0].spec.jobTemplate.spec.template.spec.containers[0].image);
  expect(all("Ingress")[0].spec).toMatchObject({
    ingressClassName: "traefik",
    tls: [{ hosts: ["tower.example.com"] }],
  });
  expect([all("ServiceMonitor"), all("PrometheusRule")].map(({ length }) => length)).toEqual([1, 1]);
  expect(JSON.stringify(all("ValidatingAdmissionPolicy"))).toContain("https://tower.example.com");
  await expect(renderObjects("tower", CHART, ["-n", "tower", ...values])).rejects.toThrow("pass -n platform");
});

test("an admin's kubeconfig is refused", async () => {
  const { code, stderr } = await tryInit(
    "https://tower.example.com",
    `--cluster=dev,kubeconfig=${lab.clusters.dev.kubeconfig}`,
  );
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("is an admin of the cluster") });
});
