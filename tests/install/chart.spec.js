// The gateway chart, installed in the lab with the image that was built there.
import { expect, test } from "@playwright/test";
import { kubeGet, kubectl, leftovers, makeApp, openTerminal, postgresDatabase } from "../support/index.js";
import { scratchFolder, signIn, until } from "../support/index.js";
import { Release, startIdentityProvider } from "./release.js";

let provider, app, release;

test.beforeAll(async () => {
  [provider, app] = await Promise.all([startIdentityProvider(), makeApp()]);
});
test.afterAll(async () => {
  provider?.stop();
  await app?.remove();
});
test.beforeEach(() => {
  release = new Release(provider.issuer);
});
test.afterEach(() => release.remove());

/** Starts a session whose shell prints numbered lines until it is told to stop. */
async function startCounting(owner) {
  const { id } = await owner.createSession(app.target);
  await owner.waitForSession(id, "active");
  const terminal = await openTerminal(owner, id);
  await terminal.waitForPrompt();
  terminal.type('n=0; until read -t 0.2; do n=$((n + 1)); echo "line-$n"; done\r');
  await terminal.waitFor("line-2\r\n");
  return id;
}

/** The same shell must still be counting, and the recording must have each line once. */
async function expectUnbroken(owner, id) {
  const terminal = await openTerminal(owner, id);
  await terminal.waitFor(/line-\d+\r\n/);
  terminal.type("\r");
  await terminal.waitFor(/\$ (\x1b\[6n)?$/);
  const count = Number(await terminal.run("echo $n"));

  const session = await owner.end(id);
  expect(session.recording.complete).toBe(true);
  const lines = (await owner.recording(id)).output.match(/line-\d+/g);
  expect(lines).toEqual(Array.from({ length: count }, (_, index) => `line-${index + 1}`));
  expect(await leftovers(session)).toEqual([]);
}

test("two replicas on PostgreSQL keep a session through a rolling upgrade", async () => {
  const secretName = `${release.name}-database`;
  await release.createSecret(secretName, { url: await postgresDatabase() });
  await release.install({ replicas: 2, postgres: { secretName } });
  const [first, second] = await release.replicas();
  const owner = await signIn(first, "owner");
  const id = await startCounting(owner);
  // One of the two does not hold the session, and relays it.
  await (await openTerminal(owner.at(second), id)).waitFor("line-");

  const budget = () => kubeGet("dev", ["poddisruptionbudget", release.name, "-n", "tower"]);
  await until("the disruption budget", async () => (await budget()).status.disruptionsAllowed === 1);
  const { spec } = await kubeGet("dev", ["ingress", release.name, "-n", "tower"]);
  expect(spec.tls).toEqual([{ hosts: ["localhost"], secretName: "tower-tls" }]);
  expect(spec.rules[0].http.paths[0].backend.service).toEqual({ name: release.name, port: { name: "http" } });

  let upgrading = true;
  const upgraded = release.upgrade({ limits: { open_per_person: 2 } }).finally(() => (upgrading = false));
  const readyReplicas = [];
  const watched = until(
    "the upgrade",
    async () => {
      readyReplicas.push((await release.endpoints()).length);
      return !upgrading;
    },
    { timeout: 200_000, interval: 500 },
  );
  await Promise.all([upgraded, watched]);
  expect(Math.min(...readyReplicas)).toBeGreaterThan(0);

  await expectUnbroken(owner.at((await release.replicas())[0]), id);
});

test("one replica on SQLite keeps a session through an upgrade, and its volume outlasts the release", async () => {
  const node = { key: "kubernetes.io/hostname", operator: "Exists" };
  await release.create({
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: release.name },
    spec: {
      storageClassName: release.name,
      capacity: { storage: "5Gi" },
      accessModes: ["ReadWriteOnce"],
      local: { path: scratchFolder() },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [node] }] } },
    },
  });
  await release.install({ sqlite: { storageClassName: release.name } });
  const owner = await signIn((await release.replicas())[0], "owner");
  const id = await startCounting(owner);
  await release.upgrade({ limits: { open_per_person: 2 } });
  await expectUnbroken(owner.at((await release.replicas())[0]), id);

  // The command that the chart's notes give. It reaches prod too, with the kubeconfig from the Secret.
  const report = await kubectl("dev", ["exec", "-n", "tower", `deploy/${release.name}`, "--", "tower", "doctor"]);
  expect(report).toContain("system:serviceaccount:tower:gateway-prod");

  await release.uninstall();
  const claim = await kubeGet("dev", ["pvc", `${release.name}-data`, "-n", "tower"]);
  expect(claim.metadata.deletionTimestamp).toBeUndefined();
});
