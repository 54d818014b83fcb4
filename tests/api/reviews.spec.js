// Reviews and their timers on PostgreSQL, and broken glass on a real cluster. The rest is in gateway/tests/gateway.
import { expect, test } from "@playwright/test";
import { kubeGet, openTerminal, signIn, until } from "../support/index.js";
import { actions, expectProblem, notices, openStage, read } from "./oversight/stage.js";
import { WEBHOOK_SECRET, webhook } from "./oversight/stand-ins.js";

const JUSTIFIED = { verdict: "justified", note: "Checkout was down" };
const toReview = async (client) => (await read(client, "queue")).to_review.map(({ id }) => id);

test("on PostgreSQL, a review is by someone else, once", async () => {
  const stage = await openStage("PostgreSQL");
  const { gateway, admin, owner, teammate, reviewer, auditor, outsider } = stage;
  const { id } = await stage.breakGlass();
  const review = (client, body = JUSTIFIED) => client.post(`sessions/${id}/review`, body);
  expect(await Promise.all([owner, reviewer, outsider].map(toReview))).toEqual([[id], [id], []]);

  for (const client of [admin, await signIn(gateway, "admin-alias")]) {
    expectProblem(await review(client), 403, "You can't review your own session");
  }
  for (const client of [auditor, outsider])
    expectProblem(await review(client), 403, "Only owners, admins and fallback");
  expectProblem(await review(owner, { note: "Fine" }), 422, "verdict: must be justified or unjustified");
  expectProblem(await review(owner, { verdict: "justified", note: " " }), 422, "note: say what you found");
  expect((await admin.session(id)).review.outcome).toBeNull();

  const verdict = { verdict: "unjustified", note: "An approver was at hand" };
  const replies = await Promise.all([owner, teammate, reviewer].map((client) => review(client, verdict)));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
  expectProblem(await review(owner), 409, "reviewed already");
  expect((await admin.session(id)).review.outcome).toMatchObject(verdict);
  expect(await toReview(owner)).toEqual([]);
  expect((await notices(admin, id)).at(-1)).toMatchObject({
    kind: "reviewed",
    severity: "warning",
    quote: verdict.note,
  });
  expect(await actions(auditor, id)).toEqual([
    "session.glass_broken",
    "session.ended",
    "session.review_due",
    ...Array(4).fill("refused.review"),
    "session.reviewed",
  ]);
  await gateway.stop();
});

test("on PostgreSQL, the reminder, the escalation and an expiry are each sent once, across a restart", async () => {
  const hook = await webhook();
  const stage = await openStage("PostgreSQL", {
    times: { request_expiry: 1, review_reminder: 1, review_escalation: 4 },
    notifications: { webhook: { url: hook.url, secret: WEBHOOK_SECRET } },
  });
  const { gateway, owner, auditor } = stage;
  const { id, requested_at } = await stage.breakGlass();
  const unanswered = await stage.request(owner);
  await Promise.all([hook.taken(id, 3), hook.taken(unanswered.id, 2)]);
  expect((await read(auditor, "sessions?overdue=true")).sessions).toMatchObject([{ id }]);

  await gateway.stop();
  await until("the escalation to fall due while no gateway runs", () => Date.now() > Date.parse(requested_at) + 4000);
  await gateway.start();
  await hook.taken(id, 4);
  await gateway.restart();
  await owner.act(id, "review", JUSTIFIED);
  await stage.drained();

  // On a slow machine the reminder comes before the start has failed, so the order is left out.
  const all = ["glass_broken", "review_due", "review_escalated", "review_reminded", "reviewed"];
  expect(
    hook
      .about(id)
      .map(({ json }) => json.notice.kind)
      .sort(),
  ).toEqual(all);
  const told = await stage.told(id);
  Object.values(told).forEach((kinds) => kinds.sort());
  expect(told).toEqual({
    owner: all,
    teammate: all,
    admin: ["glass_broken", "reviewed"],
    reviewer: ["glass_broken", "review_escalated"],
    auditor: ["glass_broken"],
    outsider: ["glass_broken"],
  });
  expect((await stage.told(unanswered.id)).owner).toEqual(["expired"]);
  expect((await read(auditor, "sessions?overdue=true")).sessions).toEqual([]);
  await gateway.stop();
  hook.close();
});

test("a real session with the glass broken is marked everywhere, and its sensitive recording is kept close", async () => {
  const stage = await openStage("SQLite");
  const { gateway, admin, owner, teammate, auditor, outsider } = stage;
  const { id } = await stage.request(admin, { glass_broken: true, volume_access: true });
  await admin.waitForSession(id, "active");
  expect((await read(outsider, "queue")).banners).toMatchObject([{ id, requester: "admin", visible: false }]);
  const grant = await kubeGet("prod", ["rolebinding", `tower-breakglass-${id}`, "-n", "shop-prod"]);
  expect(grant.metadata.annotations["tower-breakglass/glass-broken"]).toBe("true");
  expectProblem(await owner.post(`sessions/${id}/review`, JUSTIFIED), 409, "reviewed after it has ended");

  const secret = "on-the-screen-only";
  expect(await (await openTerminal(admin, id)).run(`echo ${secret}`)).toBe(secret);
  await admin.end(id);
  expect((await read(outsider, "queue")).banners).toEqual([]);
  expect((await owner.recording(id)).output).toContain(secret);
  await owner.act(id, "review", JUSTIFIED);

  for (const client of [teammate, auditor]) {
    for (const route of ["recording", "evidence"]) {
      expectProblem(await client.get(`sessions/${id}/${route}`), 403, "This recording is sensitive");
    }
  }
  expect((await admin.get(`sessions/${id}/evidence`)).status).toBe(200);
  expect((await owner.recording(id)).output).toContain(secret);
  const routes = ["sessions", `sessions/${id}/timeline`, "history/export", "history/export?format=json", "inbox"];
  for (const route of [...routes, "apps/shop/activity", "apps/shop/releases", "audit"]) {
    const { text } = await auditor.get(route);
    expect([text.includes(id), text.includes(secret)], route).toEqual([true, false]);
  }
  expect(gateway.logs()).not.toContain(secret);

  const { entries } = await read(auditor, `sessions/${id}/timeline`);
  expect(entries[0]).toMatchObject({ action: "session.glass_broken", severity: "critical" });
  const visits = entries.filter(({ action }) => /^(access|refused)\./.test(action));
  expect(visits.map(({ by, action }) => `${by.name} ${action}`)).toEqual([
    "owner access.played",
    ...Array(2).fill("teammate refused.play"),
    ...Array(2).fill("auditor refused.play"),
    "admin access.downloaded",
    "owner access.played",
  ]);
  await gateway.stop();
});
