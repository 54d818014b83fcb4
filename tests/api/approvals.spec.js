// A Flight request's way to Start, on both databases.
import { expect, test } from "@playwright/test";
import {
  kubeGet,
  kubectl,
  leftovers,
  makeApp,
  postgresDatabase,
  signIn,
  sqlite,
  startGateway,
} from "../support/index.js";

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

for (const database of ["SQLite", "PostgreSQL"]) {
  test(`of 50 simultaneous decisions exactly one wins, on ${database}`, async () => {
    const config = database === "PostgreSQL" ? { database: await postgresDatabase() } : {};
    const first = await startGateway(config);
    const gateways = [first, ...(config.database ? [await startGateway(config)] : [])];
    const [owner, teammate, admin] = await Promise.all(
      ["owner", "teammate", "admin"].map((name) => signIn(first, name)),
    );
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
}

test("a request and an approval both expire, and neither touches the cluster", async () => {
  const gateway = await startGateway({ times: { approval_expiry: 1 } });
  const [owner, teammate] = [await signIn(gateway, "owner"), await signIn(gateway, "teammate")];
  const unstarted = await owner.createSession(app.target);
  await teammate.act(unstarted.id, "approve");
  // Only now, or the first request could expire before its approval.
  await gateway.restart({ times: { request_expiry: 1 } });
  const unanswered = await owner.createSession(app.target);
  for (const [session, client, action, end_detail] of [
    [unstarted, owner, "start", "The approval lapsed before the session was started."],
    [unanswered, teammate, "approve", "The request expired before anyone answered it."],
  ]) {
    expect(await owner.waitForSession(session.id, "ended")).toMatchObject({ end_reason: "expired", end_detail });
    await expectRefused(client, session.id, action, {}, 409, "This session has ended.");
    expect(await leftovers(session)).toEqual([]);
  }
  await gateway.stop();
});

test.describe("with one gateway", () => {
  let gateway, owner, teammate;
  test.beforeAll(async () => {
    gateway = await startGateway();
    [owner, teammate] = [await signIn(gateway, "owner"), await signIn(gateway, "teammate")];
  });
  test.afterAll(() => gateway.stop());

  test("a request waits in the queue for someone else, and can be withdrawn or denied", async () => {
    const alias = await signIn(gateway, "owner-alias");
    const { id, state, approvers } = await owner.createSession(app.target);
    expect([state, approvers]).toEqual(["requested", ["teammate"]]);
    expect((await owner.get("queue")).body).toMatchObject({ waiting: [{ id }], to_approve: [] });
    expect((await teammate.get("queue")).body).toMatchObject({ waiting: [], to_approve: [{ id }] });

    for (const self of [owner, alias]) {
      await expectRefused(self, id, "approve", {}, 403, "You can't answer your own request. It needs someone else.");
    }
    await expectRefused(owner, id, "start", {}, 409, "This request is still waiting for approval.");
    expect(await owner.act(id, "end")).toMatchObject({ state: "ended", end_reason: "withdrawn" });

    const second = await owner.createSession(app.target);
    const denied = await teammate.act(second.id, "deny", { note: "Use the logs" });
    expect(denied).toMatchObject({ end_reason: "denied", end_detail: "Use the logs", ended_by: { name: "teammate" } });
  });

  test("a person has at most three open", async () => {
    const open = await Promise.all([1, 2, 3].map(() => owner.createSession(app.target)));
    const fourth = await owner.tryCreateSession(app.target);
    expect([fourth.status, fourth.body.detail]).toEqual([409, "You have 3 open sessions or requests. End one first."]);
    expect((await owner.get("queue")).body.waiting).toHaveLength(3);
    await Promise.all(open.map(({ id }) => owner.act(id, "end")));
  });

  test("when the approved pod is gone the requester picks a sibling, extends once, and the approver ends it", async () => {
    const [approved, sibling] = app.pods;
    const session = await owner.createSession(app.target);
    const { id } = session;
    await teammate.act(id, "approve");
    expect(await leftovers(session)).toEqual([]);
    const stillThere = "pod: the approved pod is still there, so no other may take its place";
    await expectRefused(owner, id, "start", { pod: sibling }, 422, stillThere);

    await kubectl("prod", ["delete", "pod", approved, "-n", app.namespace, "--wait=false"]);
    const gone = "The approved pod is gone. Pick one of its siblings, or request again.";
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
  });
});

test("an app that changes hands takes its requests along", async () => {
  const gateway = await startGateway();
  const [owner, teammate] = [await signIn(gateway, "owner"), await signIn(gateway, "teammate")];
  const { id } = await owner.createSession({ ...app.target, pod: (await app.ready())[0] });
  await gateway.restart({ apps: { [app.app]: { owner: "another-team" } } });
  await owner.waitForSession(id, ({ team }) => team === "another-team");
  const reply = await teammate.post(`sessions/${id}/approve`);
  expect([reply.status, reply.body.detail]).toEqual([403, "Only the app's owners and admins can answer a request."]);
  expect((await owner.session(id)).state).toBe("requested");
  await gateway.stop();
});

test("a running session ends when its time is up, and leaves nothing", async () => {
  const gateway = await startGateway({ times: { minute: 30 } });
  const [owner, teammate] = [await signIn(gateway, "owner"), await signIn(gateway, "teammate")];
  const { id } = await owner.createSession({ ...app.target, pod: (await app.ready())[0] });
  await teammate.act(id, "approve");
  await owner.act(id, "start");
  const { started_at, deadline } = await owner.waitForSession(id, "active");
  expect(Date.parse(deadline) - Date.parse(started_at)).toBe(15 * 30_000);

  // A length short enough to wait for could be over before the shell has started.
  const soon = new Date(Date.now() + 1000);
  const body = `json_set(body, '$.deadline', '${soon.toISOString()}')`;
  await sqlite(gateway, `UPDATE sessions SET body = ${body}, next_timer = ${soon.getTime()} WHERE id = '${id}'`);
  const session = await owner.settled(id);
  expect(session).toMatchObject({
    active_at: expect.any(String),
    end_reason: "expired",
    end_detail: "The session's time is up.",
    recording: { complete: true },
  });
  expect(await leftovers(session)).toEqual([]);
  await gateway.stop();
});
