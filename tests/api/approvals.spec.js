// Approvals where replicas race on PostgreSQL, and where a real pod goes. The rest is in gateway/tests/gateway.
import { expect, test } from "@playwright/test";
import { kubeGet, kubectl, leftovers, makeApp, postgresDatabase, signIn, startGateway } from "../support/index.js";

let app;
test.beforeAll(async () => (app = await makeApp({ cluster: "prod", replicas: 2 })));
test.afterAll(() => app.remove());

/** Expects the refusal, and that the record is as it was. */
async function expectRefused(client, id, action, body, status, detail) {
  const before = await client.session(id);
  const reply = await client.post(`sessions/${id}/${action}`, body);
  expect([reply.status, reply.body.detail]).toEqual([status, detail]);
  expect(await client.session(id)).toEqual(before);
}

test("of 50 simultaneous decisions exactly one wins, on two replicas", async () => {
  const config = { database: await postgresDatabase() };
  const first = await startGateway(config);
  const gateways = [first, await startGateway(config)];
  const [owner, teammate, admin] = await Promise.all(["owner", "teammate", "admin"].map((name) => signIn(first, name)));
  const { id } = await owner.createSession(app.target);

  const decide = (_, n) =>
    [teammate, admin][n % 2]
      .at(gateways[(n >> 1) % gateways.length])
      .post(`sessions/${id}/${n % 3 ? "approve" : "deny"}`);
  const replies = await Promise.all(Array.from({ length: 50 }, decide));

  expect(replies.map(({ status }) => status).sort()).toEqual([200, ...Array(49).fill(409)]);
  expect(await owner.session(id)).toEqual(replies.find(({ status }) => status === 200).body);
  const { entries } = (await owner.get(`sessions/${id}/timeline`)).body;
  expect(entries.filter(({ action }) => /approved|denied/.test(action))).toHaveLength(1);
  await Promise.all(gateways.map((gateway) => gateway.stop()));
});

test("when the approved pod is gone the requester picks a sibling, extends once, and the approver ends it", async () => {
  const gateway = await startGateway();
  const [owner, teammate] = [await signIn(gateway, "owner"), await signIn(gateway, "teammate")];
  const [approved, sibling] = app.pods;
  const session = await owner.createSession(app.target);
  const { id } = session;
  await teammate.act(id, "approve");
  expect(await leftovers(session)).toEqual([]);
  const stillThere = "pod: the approved pod is still there, so no other may take its place";
  await expectRefused(owner, id, "start", { pod: sibling }, 422, stillThere);

  await kubectl("prod", ["delete", "pod", approved, "-n", app.namespace, "--wait=false"]);
  const gone = "The approved pod is gone. Pick another pod of the same release, or request again.";
  await expectRefused(owner, id, "start", {}, 409, gone);
  expect((await owner.get(`sessions/${id}/siblings`)).body.map(({ name }) => name)).toContain(sibling);
  await owner.act(id, "start", { pod: sibling });
  const active = await owner.waitForSession(id, "active");
  expect(active).toMatchObject({ replaced_pod: approved, target: { name: sibling } });
  const grant = await kubeGet("prod", ["rolebinding", `tower-breakglass-${id}`, "-n", app.namespace]);
  expect(Object.values(grant.metadata.annotations).join()).toContain("teammate");

  // One minute of the extension is kept for the clean-up, which must finish under the grant.
  const extended = await owner.act(id, "extend");
  expect(Date.parse(extended.deadline) - Date.parse(active.deadline)).toBe(14 * 60_000);
  await expectRefused(owner, id, "extend", {}, 409, "This session has had its one extension.");

  expect(await teammate.end(id)).toMatchObject({ end_reason: "ended_by_person", ended_by: { name: "teammate" } });
  expect(await leftovers(session)).toEqual([]);
  expect((await owner.recording(id)).header.title).toContain(sibling);
  await gateway.stop();
});
