// The chart's values, and its Kyverno forms as far as Kyverno's CLI can judge them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { scratchFolder, tryRun } from "../support/index.js";
import { softPasskey } from "../support/signed.js";
import { render } from "./policies/chart.js";
import { APP_LABELS, TTL, appContainer, copy, debugContainer, grant, pod } from "./policies/objects.js";

const signature = { enabled: true, issuer: "https://issuer.example.test", subjectRegExp: "^release$" };

test("wrong values are refused with the value's name and what to do", async () => {
  const account = { namespace: "tower", name: "tower" };
  for (const [values, error] of [
    [{ gateway: { user: "" } }, "say who the gateway is"],
    [{ gateway: { serviceAccount: account } }, "not both"],
    [{ gateway: { user: "system:serviceaccount:second:tower-breakglass-reaper" } }, "cannot share the reaper's"],
    [{ tier: "Ground" }, "at '/tier': value must be one of 'ground', 'flight'"],
    [{ teir: "ground" }, "'teir' not allowed"],
    [{ logs: "off" }, "at '/logs'"],
    [{ labels: { app: "it's" } }, "at '/labels/app'"],
    [{ debugImages: [] }, "debugImages is empty"],
    [{ debugImages: ["debug:latest"] }, '"debug:latest" is not pinned by digest'],
    [{ engine: "kyverno" }, "engine=kyverno is for Ground only"],
    [{ execExemptions: { groups: ["system:authenticated"] } }, "would exempt nearly everyone"],
    [{ execExemptions: { namespaces: { a: { groups: ["system:serviceaccounts"] } } } }, "would exempt nearly everyone"],
    [{ noExec: { mode: "warn" } }, "at '/noExec/mode'"],
    [{ noExec: { namespaces: { shop: true } } }, "at '/noExec/namespaces/shop'"],
    [{ noExec: { namespaces: { "shop-*": "audit" } } }, "shop-*"],
    [{ gateway: { url: "tower.example.test" }, clusterName: "prod" }, "at '/gateway/url'"],
    [{ gateway: { url: "https://tower.example.test" } }, "gateway.url needs clusterName"],
    [{ reaper: { enabled: false } }, "nothing would remove an expired grant"],
    [{ reaper: { image: "" } }, "reaper.image is empty"],
    [{ kyverno: { signature: { enabled: true } } }, "needs the issuer and the subjectRegExp"],
  ]) {
    expect.soft(await render(values)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(error) });
  }
});

test("a wrong list of approvers is refused with the entry's name and what to do", async () => {
  const { credentialId, publicKey, origin } = softPasskey("https://tower.example.test");
  const good = { name: "Owner", account: "https://idp.example.test#1", credentialId, publicKey, origin, apps: ["a"] };
  const listing = (...approvers) => ({ clusterName: "prod", signedApprovals: { namespaces: ["a"], approvers } });
  const untidy = { ...good, origin: "https://Tower.example.test/", email: " Owner@Example.Test " };
  const { stdout } = await render(listing(untidy), "policies.yaml");
  expect(stdout).toContain(`"email":"owner@example.test","name":"Owner","origin":"${origin}"`);
  expect((await render({}, "policies.yaml")).stdout).not.toContain("signed-approvals");

  for (const [values, error] of [
    [{ ...listing(good), clusterName: "" }, "signedApprovals needs clusterName"],
    [{ ...listing(good), tier: "ground", engine: "kyverno" }, "signedApprovals needs engine=builtin"],
    [{ signedApprovals: { namespaces: ["ledger-*"] } }, "at '/signedApprovals/namespaces/0'"],
    [listing({ ...good, account: "owner" }), "Owner: account must be"],
    [listing({ ...good, publicKey: publicKey.slice(0, -1) }), "Owner: publicKey is not a P-256 key"],
    [listing({ ...good, credentialId: "a b" }), "Owner: credentialId is not base64url"],
    [listing({ ...good, origin: "http://tower.example.test" }), "Owner: origin must be"],
    [listing({ ...good, origin: `${origin}/passkeys` }), "Owner: origin must be"],
    [listing({ ...good, apps: ["a,b"] }), "at '/signedApprovals/approvers/0/apps/0'"],
    [listing({ ...good, breakGlass: "yes" }), "at '/signedApprovals/approvers/0/breakGlass'"],
    [listing(good, { ...good, name: "Teammate" }), "Teammate: this publicKey is listed already, for Owner"],
  ]) {
    expect.soft(await render(values)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(error) });
  }
});

test("the signature policy fails open on Flight only, and Kyverno can stand in for the reaper", async () => {
  const kyverno = { cleanup: true, signature };
  expect((await render({ kyverno }, "kyverno.yaml")).stdout).toContain("failurePolicy: Ignore");
  expect((await render({ kyverno, tier: "ground" }, "kyverno.yaml")).stdout).toContain("failurePolicy: Fail");
  const { stdout } = await render({ kyverno, reaper: { enabled: false } });
  expect(stdout).toContain('rbac.kyverno.io/aggregate-to-cleanup-controller: "true"');
  expect(stdout).not.toContain("kind: CronJob");
});

/** The names of the chart's objects that hold `wanted`. */
async function objectsWith(wanted, values) {
  const documents = (await render(values)).stdout.split("\n---\n");
  return documents.filter((text) => text.includes(wanted)).map((text) => text.match(/^ {2}name: (.*)/m)?.[1]);
}

test("with the OpenShift switch, the debug roles and the reaper may use the SCC nonroot-v2", async () => {
  const roles = ["debug-copy", "debug-live", "debug-signed", "reaper"].map((role) => `tower-breakglass-${role}`);
  expect(await objectsWith("resourceNames: [nonroot-v2]", { openshift: true })).toEqual(roles);
  expect(await objectsWith("nonroot-v2", {})).toEqual([]);
});

test("only the roles for unsigned namespaces can read logs, and none with logs off", async () => {
  const readers = (values) => objectsWith("pods/log", values);
  expect(await readers({})).toEqual(["tower-breakglass-debug-copy", "tower-breakglass-debug-live"]);
  expect(await readers({ logs: false })).toEqual([]);
  expect((await render({ logs: false }, "policies.yaml")).stdout).toMatch(/expression: "false"\s+name: logs/);
});

const GATEWAY = "system:serviceaccount:tower:second";
const NAMESPACES = {
  ground: APP_LABELS,
  flight: { ...APP_LABELS, "tower-breakglass/tier": "flight" },
  plain: { a: "b" },
};

/** The CLI exits with 0 when a policy did not load or matched nothing, so the counts are what is judged. */
async function kyvernoApply(policies, username, objects) {
  const cwd = scratchFolder();
  const namespaces = Object.entries(NAMESPACES).map(([name, labels]) => ({ metadata: { name, labels } }));
  const cli = { apiVersion: "cli.kyverno.io/v1alpha1", metadata: { name: "test" } };
  const named = objects.map(([namespace, object], index) => ({
    ...object,
    metadata: { ...object.metadata, namespace, name: `${object.metadata.name}-${index}` },
  }));
  const files = {
    "policies.yaml": policies,
    "objects.yaml": named.map((object) => JSON.stringify(object)).join("\n---\n"),
    "user.yaml": JSON.stringify({ ...cli, kind: "UserInfo", userInfo: { username } }),
    "values.yaml": JSON.stringify({ ...cli, kind: "Values", namespaces }),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const args = ["apply", "policies.yaml", "-r", "objects.yaml", "-u", "user.yaml", "-f", "values.yaml"];
  const { stdout, stderr } = await tryRun("kyverno", args, { cwd });
  return stdout + stderr;
}

test("Kyverno's CLI loads all six policies, and judges creations as the API server does", async () => {
  const values = { tier: "ground", engine: "kyverno", gateway: { user: GATEWAY }, kyverno: { signature } };
  const policies = (await render(values, "policies.yaml")).stdout;
  const selfApproved = { metadata: { annotations: { "tower-breakglass/approver": "idp#owner" } } };
  const privileged = {
    spec: { containers: [appContainer({ securityContext: { privileged: true } }), debugContainer()] },
  };

  const good = [
    ["flight", grant(GATEWAY)],
    ["ground", grant(GATEWAY, selfApproved)],
    ["flight", copy()],
    ["ground", copy(privileged)],
  ];
  expect(await kyvernoApply(policies, GATEWAY, good)).toContain("pass: 4, fail: 0, warn: 0, error: 0");

  const bad = [
    ["flight", grant(GATEWAY, selfApproved), "an approver other than the requester"],
    ["plain", grant(GATEWAY), "only for an app's namespace"],
    ["ground", grant(GATEWAY, { roleRef: { name: "admin" } }), "one of the debug ClusterRoles"],
    ["ground", grant(GATEWAY, { metadata: { labels: { [TTL]: "76m" } } }), "of at most 75m"],
    ["ground", pod("plain"), "every pod that Tower creates"],
    ["ground", copy({ spec: { containers: [debugContainer({ image: "debug:1" })] } }), "an approved image"],
    ["flight", copy(privileged), "no privilege beyond baseline"],
  ];
  const refusals = await kyvernoApply(policies, GATEWAY, bad);
  expect(refusals).toContain("pass: 0, fail: 7, warn: 0, error: 0");
  for (const [, , message] of bad) expect(refusals).toContain(message);

  const all = policies + (await render(values, "kyverno.yaml")).stdout;
  const bystander = await kyvernoApply(all, "engineer", [["flight", pod("plain")]]);
  expect(bystander).toContain("Applying 6 policy rule(s)");
  expect(bystander).toContain("fail: 0, warn: 0, error: 0");
});
