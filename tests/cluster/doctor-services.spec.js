// The doctor against the lab's identity provider and Argo CD, with a config that is wrong in one way at a time.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { apply, freePort, kubeGet, kubectl, lab, runDoctor, scratchFolder, signInPage } from "../support/index.js";
import { startGateway, uniqueName } from "../support/index.js";

/** The findings with only the cluster dev, and these changes to it and to the rest of the config. */
async function doctor(dev, overrides = {}) {
  const { configFile } = await startGateway({ cluster: { dev, prod: null }, ...overrides }, { start: false });
  return runDoctor(configFile);
}

/** Asserts that exactly these findings fail, and that they come first. */
function expectFailures(findings, patterns) {
  const failures = Object.entries(findings).filter(([, words]) => words.startsWith("failure"));
  expect(failures).toEqual(Object.entries(patterns).map(([name, words]) => [name, expect.stringMatching(words)]));
  expect(Object.keys(findings)[0]).toBe(failures[0][0]);
}

test("a dead issuer and a dead Argo CD are named", async () => {
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  const findings = await doctor({ argocd: { url: nowhere } }, { oidc: { issuer: nowhere } });
  expectFailures(findings, { "Sign-in: Identity provider": /Nobody can sign in: .*Connection refused/ });
  expect(findings["Cluster dev: Argo CD"]).toMatch(/^warning: Argo CD: could not be reached: Connection refused/);
});

test("a misspelled issuer and a cluster that refuses the credential are not taken for outages", async () => {
  const config = JSON.parse(readFileSync(lab.clusters.dev.gateway_kubeconfig, "utf8"));
  config.users[0].user = { token: "no-such-token" };
  const kubeconfig = join(scratchFolder(), "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(config));
  expectFailures(await doctor({ kubeconfig }, { oidc: { issuer: `${lab.oidc.issuer}/` } }), {
    "Sign-in: Identity provider": /unexpected issuer/,
    "Cluster dev: Identity": /The cluster refuses Tower's credential: Unauthorized/,
  });
});

test("a wrong client and a wrong Argo CD token are named, and neither secret is shown", async () => {
  for (const oidc of [{ client_secret: "hunter2" }, { client_id: "another" }, { client_secret: null }]) {
    const findings = await doctor({ argocd: { token: "hunter2" } }, { oidc });
    expectFailures(findings, { "Sign-in: Client credentials": /the provider refuses the client \w+ or its secret/ });
    expect(findings["Cluster dev: Argo CD"]).toMatch(/^warning: Argo CD refuses Tower's token: no session information/);
    expect(JSON.stringify(findings)).not.toContain("hunter2");
  }
});

test("an Argo CD token that may not read applications, or not delete their pods, is named with the line to add", async () => {
  const { url } = lab.clusters.dev.argocd;
  const post = async (path, body, token) => {
    const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    const reply = await fetch(`${url}/api/v1/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
    expect(reply.status, await reply.clone().text()).toBe(200);
    return (await reply.json()).token;
  };
  // A project of the test's own, whose roles leave the lab's account as it is. Its application is never synced.
  const name = uniqueName("doctor-");
  const [metadata, apiVersion] = [{ name, namespace: "argocd" }, "argoproj.io/v1alpha1"];
  const roles = [
    { name: "blind" },
    { name: "reader", policies: [`p, proj:${name}:reader, applications, get, ${name}/*, allow`] },
  ];
  const [{ spec }] = (await kubeGet("dev", ["applications", "-n", "argocd"])).items;
  const destination = { ...spec.destination, namespace: name };
  await apply(
    "dev",
    { apiVersion, kind: "AppProject", metadata, spec: { roles, sourceRepos: ["*"], destinations: [destination] } },
    { apiVersion, kind: "Application", metadata, spec: { project: name, source: spec.source, destination } },
  );
  try {
    const { data } = await kubeGet("dev", ["secret", "argocd-initial-admin-secret", "-n", "argocd"]);
    const admin = await post("session", { username: "admin", password: atob(data.password) });
    for (const [role, words] of [
      ["blind", /^warning: Argo CD shows Tower no application.* Fix: Add `p, role:tower, applications, get, /],
      ["reader", RegExp(`^warning: The token may not delete pods in these projects: ${name}.*Pod/\\*/\\*, ${name}/`)],
    ]) {
      const token = await post(`projects/${name}/roles/${role}/token`, {}, admin);
      await expect.poll(async () => (await doctor({ argocd: { token } }))["Cluster dev: Argo CD"]).toMatch(words);
    }
  } finally {
    await kubectl("dev", ["delete", "application,appproject", name, "-n", "argocd", "--wait=false"]);
  }
});

test("the Health page opens with what fails, under its area's name", async ({ page }) => {
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  const gateway = await startGateway({ store: { endpoint: nowhere }, cluster: { prod: { argocd: { url: nowhere } } } });
  try {
    await signInPage(page, gateway, "admin", "/health");
    await expect(page.locator(".card h2").first()).toHaveText("Failing");
    const card = (name) => page.getByRole("region", { name, exact: true });
    await expect(card("Failing").locator(".finding > strong")).toHaveText(["Recordings: Bucket"]);
    await expect(card("Failing")).toContainText("Fix: Check [store]");
    await expect(card("Warnings")).toContainText("Cluster prod: Argo CD");
    await expect(card("Recordings")).toContainText("1 more above, not passing");
  } finally {
    await gateway.kill();
  }
});
