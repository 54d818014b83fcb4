// docs/rollout.md step by step, and the rule of docs/siem.md, on an API server that keeps an audit log.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { root, run, scratchFolder, signIn, startGateway, tower } from "../support/index.js";
import { bindingsIn, podsIn } from "./policies/api-server.js";
import { APP_LABELS, appContainer, grant, pod } from "./policies/objects.js";
import { startSpareCluster } from "./policies/spare-cluster.js";

const OUTCOME = "tower-breakglass-no-exec/outcome";
const LINK = { gateway: { url: "https://tower.example.test/" }, clusterName: "spare" };

/** @type {Awaited<ReturnType<typeof startSpareCluster>>} */
let spare;
test.beforeAll(async () => {
  spare = await startSpareCluster();
  for (const namespace of ["first", "second", "third"]) {
    await spare.api.namespace(namespace, { ...APP_LABELS, "tower-breakglass/owner": "shop-team" });
    await spare.api.create(podsIn(namespace), pod("api"));
  }
});
test.afterAll(() => spare?.stop());

const exec = (namespace) => ({ method: "POST", path: `${podsIn(namespace)}/api/exec?command=id&stdout=true` });
const debug = (namespace) => ({
  method: "PATCH",
  path: `${podsIn(namespace)}/api/ephemeralcontainers?dryRun=All`,
  body: { spec: { ephemeralContainers: [appContainer({ name: "debugger-x7k2p" })] } },
});

let attempts = 0;

/** Sends a request past RBAC. Gives the refusal, if any, and how the cluster's audit log marks the request. */
async function attempt(call, user = "engineer", groups = []) {
  const path = `${call.path}&fieldManager=attempt-${++attempts}`;
  const { status, message } = await spare.api.send({ ...call, path, user, groups, unbound: true });
  const logged = () => {
    const lines = readFileSync(spare.auditLog, "utf8").split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line)).find(({ requestURI }) => requestURI === path);
  };
  await expect.poll(logged).toBeDefined();
  // This cluster has no node, so an exec that is admitted fails afterwards.
  const admitted = status === 200 || message.includes("does not have a host assigned");
  return [admitted ? "admitted" : `${status} ${message.split("denied request: ")[1]}`, logged().annotations[OUTCOME]];
}

const refused = (what, namespace) => [
  `403 ${what} are off on Flight: ask for a debug session in Tower: https://tower.example.test/env/spare/${namespace}?pod=api`,
  "denied",
];

async function doctor() {
  const { configFile } = await startGateway({ clusters: spare.clusters }, { start: false });
  return (await tower(["doctor", "--config", configFile])).stdout;
}

test("each namespace goes from off through audit to deny, with exemptions of its own", async () => {
  const execExemptions = { namespaces: { first: { users: ["backup"] }, second: { groups: ["operators"] } } };
  // A bare `off` in a YAML file reaches the chart as false.
  const noExec = { mode: false, namespaces: { first: "deny", second: "audit" } };
  await spare.install({ ...LINK, denyEphemeralContainers: true, noExec, execExemptions });
  await expect.poll(() => attempt(exec("first"))).toEqual(refused("exec and attach", "first"));
  expect(await attempt(debug("first"))).toEqual(refused("ephemeral containers", "first"));
  for (const call of [exec, debug]) {
    expect(await attempt(call("second"))).toEqual(["admitted", "would-deny"]);
    expect(await attempt(call("third"))).toEqual(["admitted", undefined]);
    expect(await attempt(call("first"), "backup")).toEqual(["admitted", "exempt"]);
    expect(await attempt(call("second"), "backup")).toEqual(["admitted", "would-deny"]);
    expect(await attempt(call("second"), "engineer", ["operators"])).toEqual(["admitted", "exempt"]);
    expect((await attempt(call("first"), "engineer", ["operators"]))[1]).toBe("denied");
  }
  expect((await attempt(exec("third"), spare.api.gateway))[0]).toContain("403 Tower never execs");

  const findings = await doctor();
  expect(findings).toMatch(/warning +Exec ban: .* in second \(audit\).* third \(off\)\./);
  expect(findings).toMatch(/warning +Exec exemptions: .*user backup in first, group operators in second\./);
  expect(findings).toMatch(/ok +Ephemeral containers: /);
});

test("by default exec is refused everywhere, and the doctor warns of kubectl debug", async () => {
  await spare.install();
  const unlinked = ["403 exec and attach are off on Flight: ask for a debug session in Tower", "denied"];
  await expect.poll(() => attempt(exec("third"))).toEqual(unlinked);
  expect(await attempt(debug("third"))).toEqual(["admitted", undefined]);

  const findings = await doctor();
  expect(findings).toMatch(/ok +Exec ban: /);
  expect(findings).toMatch(/warning +Ephemeral containers: .*\s+Fix: Set denyEphemeralContainers: true/);
});

test("the audit rule finds the grants that Tower's log does not explain, and no other", async () => {
  await spare.install({ denyEphemeralContainers: true });
  const { api } = spare;
  const gateway = await startGateway({ clusters: spare.clusters });
  const [owner, teammate, auditor] = await Promise.all(["owner", "teammate", "auditor"].map((n) => signIn(gateway, n)));
  const { id } = await owner.createSession({ cluster: "spare", namespace: "first", pod: "api" });
  await teammate.act(id, "approve");
  await expect(() => owner.act(id, "start")).toPass();
  const name = `tower-breakglass-${id}`;
  await expect.poll(() => api.exists(`${bindingsIn("first")}/${name}`)).toBe(true);
  await owner.act(id, "end");
  await owner.settled(id);
  const { entries } = (await auditor.get("audit?limit=1000")).body;
  await gateway.stop();

  const unexplained = async (towerEntries = entries) => {
    const file = join(scratchFolder(), "audit.jsonl");
    writeFileSync(file, towerEntries.map((entry) => JSON.stringify(entry)).join("\n"));
    const rule = ["-nc", "-f", join(root, "deploy/audit/unexplained-grants.jq"), "--slurpfile", "tower", file];
    const found = await run("jq", [
      ...rule,
      "--arg",
      "cluster",
      "spare",
      "--arg",
      "gateway",
      api.gateway,
      spare.auditLog,
    ]);
    return [...found.matchAll(/"namespace":"(.*?)","name":"(.*?)"/g)].map(([, at, named]) => `${at}/${named}`);
  };
  expect(await unexplained()).toEqual([]);
  // The same grant, if Tower's session had been over an hour before.
  const earlier = entries.map((entry) => ({ ...entry, at: new Date(Date.parse(entry.at) - 3_600_000).toISOString() }));
  expect(await unexplained(earlier)).toEqual([`first/${name}`]);

  const make = (namespace, name, query = "") => {
    const body = grant(api.gateway, { metadata: { name }, subjects: [{ kind: "User", name: api.gateway }] });
    return api.must({ method: "POST", path: bindingsIn(namespace) + query, body, user: api.gateway });
  };
  await make("first", "tower-breakglass-madeup234567", "?fieldManager=dryRun=All");
  await make("second", name);
  await expect.poll(unexplained).toEqual(["first/tower-breakglass-madeup234567", `second/${name}`]);
});
