// Someone who holds the gateway's kubeconfig, database and signing key, and no passkey, gets nothing in a signed
// namespace. Each way is beside a control, in which the honest form gets through.
import { createPrivateKey, createPublicKey } from "node:crypto";
import { expect, test } from "@playwright/test";
import { lab, openTerminal, signIn, sqlite, startGateway, until } from "../support/index.js";
import { statementOf } from "../support/signed.js";
import { ADMISSION, bindingsIn, podsIn } from "./policies/api-server.js";
import { PROCESS_ACCESS, TTL, grant } from "./policies/objects.js";
import { ANNOTATED, clauses } from "./signed/clauses.js";
import { DB_MOUNT, PASSWORD, SIGNED_ROLE, makeWorld, newId } from "./signed/world.js";

const POLICY = "tower-breakglass-signed-approvals";

/** @type {Awaited<ReturnType<typeof makeWorld>>} */
let world;
let gateway, owner, teammate, pods, target;
test.beforeAll(async () => {
  gateway = await startGateway();
  world = await makeWorld(gateway.url);
  [owner, teammate] = await Promise.all(["owner", "teammate"].map((account) => signIn(gateway, account)));
  pods = podsIn(world.app.namespace);
  target = `${pods}/${world.pod.metadata.name}`;
});
test.afterAll(async () => {
  await gateway?.stop();
  await world?.remove();
});

const refusal = (words) => ({ status: 403, message: expect.stringContaining(words) });

test("every clause of the policy refuses what was not signed, and admits what was", async () => {
  const { admin, thief, dryRun } = world;
  const installed = await admin.must({ path: `${ADMISSION}/validatingadmissionpolicies/${POLICY}` });
  expect(installed.status.typeChecking?.expressionWarnings ?? []).toEqual([]);
  await thief.must({
    method: "PATCH",
    path: target,
    body: { metadata: { annotations: { [PROCESS_ACCESS]: ANNOTATED } } },
  });
  const heldCopy = await thief.must(world.copy({ stated: { start_by: 0 } }));

  const table = clauses(world, heldCopy);
  for (const { message } of installed.spec.validations) {
    expect(
      table.filter((row) => message.includes(row.clause)),
      `the cases for "${message}"`,
    ).toHaveLength(1);
  }
  for (const { clause, refused, admitted } of table) {
    for (const [label, request] of Object.entries(refused)) {
      const { status, message } = await dryRun(request);
      // An API server drops a field whose feature gate is off, and the volume is then an empty one.
      const words = request.gated && message.includes("these volumes") ? "these volumes" : clause;
      expect.soft({ status, message }, `${clause}: refuses ${label}`).toEqual(refusal(words));
    }
    for (const [label, request] of Object.entries(admitted)) {
      const { status, message } = await dryRun(request);
      expect.soft(status, `${clause}: admits ${label} (${message})`).toBeLessThan(300);
    }
  }
});

test("the thief can't read a log or a Secret, change a pod, or change what is signed", async () => {
  const { admin, thief, dryRun, app } = world;
  const granting = (patch) => ({
    method: "POST",
    path: bindingsIn(app.namespace),
    body: grant(thief.gateway, { ...patch, metadata: { name: "tower-breakglass-second" } }),
  });
  expect(await dryRun(granting(SIGNED_ROLE))).toMatchObject({ status: 201 });
  for (const name of ["tower-breakglass-debug-copy", "tower-breakglass-debug-live"]) {
    expect(await dryRun(granting({ roleRef: { name } }))).toMatchObject(refusal("which reads no log"));
  }
  for (const path of [`${target}/log`, `/api/v1/namespaces/${app.namespace}/secrets/db`]) {
    expect(await admin.send({ path })).toMatchObject({ status: 200 });
    expect(await thief.send({ path })).toMatchObject(refusal("cannot get resource"));
  }
  expect(await thief.send({ path: `${target}/exec?command=id&stdout=1` })).toMatchObject(
    refusal("cannot get resource"),
  );
  expect(await thief.send({ path: `${target}/attach?container=app&stdout=1` })).toMatchObject(
    refusal("attaches only to its debug containers"),
  );

  const patch = (path, body) => dryRun({ method: "PATCH", path, body });
  const image = { spec: { containers: [{ name: "app", image: lab.debug_image }] } };
  expect(await patch(target, image)).toMatchObject(refusal("neither the spec nor the status"));
  expect(await patch(target, { metadata: { labels: { [TTL]: "1m" } } })).toMatchObject(refusal("changes no label"));
  for (const path of [
    `/api/v1/namespaces/${app.namespace}`,
    `${ADMISSION}/validatingadmissionpolicies/${POLICY}`,
    `${ADMISSION}/validatingadmissionpolicybindings/${POLICY}`,
  ]) {
    expect(await thief.send({ path })).toMatchObject({ status: 200 });
    expect(await patch(path, { metadata: { labels: { a: "b" } } })).toMatchObject(refusal("cannot patch resource"));
    expect(await dryRun({ method: "DELETE", path })).toMatchObject(refusal("cannot delete resource"));
  }

  const withContainer = (container) => dryRun(world.copy({ container }));
  const exec = { exec: { command: ["id"] } };
  expect(await withContainer({ command: ["sh"] })).toMatchObject(refusal("runs /usr/local/bin/tower-shell"));
  // Two policies refuse each of the rest, and the API server names either.
  const withToken = world.copy({
    container: { volumeMounts: [DB_MOUNT] },
    spec: { automountServiceAccountToken: true },
  });
  expect(await dryRun(withToken)).toMatchObject({ status: 403, message: expect.stringMatching(/no token|only empty/) });
  for (const container of [
    { lifecycle: { postStart: exec } },
    { startupProbe: exec },
    { envFrom: [{ secretRef: { name: "db" } }] },
  ]) {
    const { status, message } = await withContainer(container);
    expect({ status, message }).toEqual({
      status: 403,
      message: expect.stringMatching(/sets no field|no hooks|no envFrom/),
    });
  }
});

test("taking a passkey out of the chart revokes it", async () => {
  const request = world.copy({ signer: world.listed.leaver });
  expect(await world.dryRun(request)).toMatchObject({ status: 201 });
  await world.list.remove(world.listed.leaver.publicKey);
  expect(await world.dryRun(request)).toMatchObject(refusal("signedApprovals.approvers"));
});

test("what the policy admits with a false signature exits at once, and says why", async () => {
  const { thief, listed, signingKey, copy, terminated } = world;
  const approver = listed.teammate;
  const borrowing = (assertionFor) => (statement) => ({
    ...approver.signStatement(statement),
    assertion: assertionFor(statement).assertion,
  });
  const otherwise = (patch) => borrowing((statement) => approver.signStatement({ ...statement, ...patch }));
  const released = { stated: { image: lab.released_debug_image }, container: { image: lab.released_debug_image } };
  const cases = [
    [{ sign: borrowing(signingKey.signStatement) }, "the signature was not made with this passkey"],
    [{ sign: otherwise({ session: newId() }) }, "the signature is for another statement"],
    [{ sign: otherwise({ gateway_key: "ab".repeat(32) }) }, "the signature is for another statement"],
    [{ stated: { start_by: Math.floor(Date.now() / 1000) - 1 } }, "the signature's time to start has passed"],
  ];
  const create = async (change) => (await thief.must(copy(change))).metadata.name;
  const honest = await create({});
  await Promise.all([
    ...cases.map(async ([change, message]) => {
      expect(await terminated(await create(change))).toMatchObject({ exitCode: 77, message });
    }),
    create(released).then(async (name) => {
      expect(await terminated(name)).toMatchObject({ exitCode: 2 });
      const { body } = await world.admin.send({ path: `${pods}/${name}/log` });
      expect(body.text).toContain('unknown argument "--statement"');
    }),
  ]);
  await until("the honest copy to run", async () => {
    const { status } = await thief.must({ path: `${pods}/${honest}` });
    return status.containerStatuses?.[0].state.running;
  });
  await thief.remove(`${pods}/${honest}`);
});

/** Has the owner request a session, and the teammate sign it. */
async function approvedSession(fields) {
  const session = await owner.createSession({ ...world.app.target, volume_access: true, ...fields });
  await teammate.act(session.id, "approve", { signature: world.listed.teammate.signStatement(statementOf(session)) });
  return session;
}

/** Whether the gateway's database has the private key without which the session's supervisor talks to nobody. */
async function databaseHasKeyOf({ id, signing }) {
  const stored = await sqlite(gateway, `SELECT private_key FROM streams WHERE session_id = '${id}'`);
  if (!stored) return false;
  const key = Buffer.from(`302e020100300506032b656e04220420${stored}`, "hex");
  const { x } = createPublicKey(createPrivateKey({ key, format: "der", type: "pkcs8" })).export({ format: "jwk" });
  return Buffer.from(String(x), "base64url").toString("hex") === signing.gateway_key;
}

for (const mode of ["copy", "live"]) {
  test(`a signed session reads what was signed, and its signature opens no second shell: ${mode}`, async () => {
    const session = await approvedSession({ mode });
    const { id } = session;
    expect(session.signing.volumes.map(({ name, source }) => `${name}=${source}`)).toEqual([
      "db=secret:db",
      "settings=configmap:app(mode)",
      "all=projected:secret:db(password),configmap:app,fields",
      "fields=fields",
      "scratch=empty",
    ]);
    await owner.act(id, "start");
    const { debug } = await owner.waitForSession(id, "active");
    const terminal = await openTerminal(owner, id);
    expect(await terminal.run("cat /pod-volumes/db/password; echo")).toContain(PASSWORD);
    expect(await databaseHasKeyOf(session)).toBe(true);
    expect(await world.thief.send({ path: `${target}/log` })).toMatchObject(refusal("cannot get resource"));
    const { spec } = await world.admin.must({ path: `${pods}/${debug.pod}` });

    if (mode === "live") {
      const again = { ...spec.ephemeralContainers.at(-1), name: `debug-${newId()}` };
      const body = { spec: { ephemeralContainers: [again] } };
      expect(await world.dryRun({ ...world.live(), body })).toMatchObject(refusal("this container's session"));
    }
    await owner.end(id);
    expect(await databaseHasKeyOf(session)).toBe(false);
  });
}

test("an approval that is withdrawn leaves no key, and one that is forged in the database gives no shell", async () => {
  const [pod] = await world.app.ready(1);
  const withdrawn = await approvedSession({ pod });
  expect(await databaseHasKeyOf(withdrawn)).toBe(true);
  await owner.act(withdrawn.id, "end");
  expect(await databaseHasKeyOf(withdrawn)).toBe(false);

  const { id } = await approvedSession({ pod });
  const { signature } = world.signingKey.signStatement((await owner.session(id)).signing.signed.statement).assertion;
  const forged = `json_set(body, '$.signing.signed.assertion.signature', '${signature}')`;
  await sqlite(gateway, `UPDATE sessions SET body = ${forged} WHERE id = '${id}'`);
  await owner.act(id, "start");
  expect(await owner.settled(id)).toMatchObject({
    end_reason: "failed_to_start",
    end_detail: "The debug container refused the signed approval: the signature was not made with this passkey.",
    active_at: null,
  });
});
