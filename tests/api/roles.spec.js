// Every role against every route. The sessions have ended, so whoever has the right to a step gets 409 and nothing moves.
import { expect, test } from "@playwright/test";
import { Client, readyPods, signIn, startGateway } from "../support/index.js";

const ROLES = ["outsider", "auditor", "reviewer", "teammate", "owner", "admin"];
const same = (status) => ROLES.map(() => status);

// {sensitive} is owner's, approved by teammate, with volume access. {glass} is admin's, and due for review.
// prettier-ignore
const TABLE = [
  // Route, then the status for    outsider auditor reviewer teammate owner admin, then the body
  ["GET me",                           same(200)],
  ["GET queue",                        same(200)],
  ["GET events",                       same(400)],
  ["GET health",                       same(200)],
  ["GET trust",                        same(200)],
  ["GET inbox",                        same(200)],
  ["POST inbox/read",                  same(204), { ids: [] }],
  ["GET audit",                        [403, 200, 403, 403, 403, 200]],
  ["GET history/export",               same(200)],
  ["GET apps",                         same(200)],
  ["GET apps/{app}",                   same(200)],
  ["GET apps/{app}/activity",          [403, 200, 403, 200, 200, 200]],
  ["GET apps/{app}/releases",          [403, 200, 403, 200, 200, 200]],
  ["GET environments/{cluster}/{namespace}", [403, 200, 403, 200, 200, 200]],
  ["GET sessions",                     same(200)],
  ["POST sessions",                    [403, 403, 403, 422, 422, 422], { container: "absent" }],
  ["POST sessions",                    [403, 403, 403, 403, 403, 422], { glass_broken: true }],
  ["GET sessions/{sensitive}",           [403, 200, 403, 200, 200, 200]],
  ["GET sessions/{sensitive}/timeline",  [403, 200, 403, 200, 200, 200]],
  ["GET sessions/{sensitive}/proof",     [403, 200, 403, 200, 200, 200]],
  ["GET sessions/{sensitive}/recording", [403, 403, 403, 200, 200, 200]],
  ["GET sessions/{sensitive}/evidence",  [403, 403, 403, 200, 200, 200]],
  ["GET sessions/{sensitive}/siblings",  [403, 403, 403, 403, 409, 403]],
  ["GET sessions/{sensitive}/terminal",  same(401)],
  ["POST sessions/{sensitive}/approve",  [403, 403, 403, 409, 403, 409]],
  ["POST sessions/{sensitive}/deny",     [403, 403, 403, 409, 403, 409]],
  ["POST sessions/{sensitive}/start",    [403, 403, 403, 403, 409, 403]],
  ["POST sessions/{sensitive}/extend",   [403, 403, 403, 403, 409, 403]],
  ["POST sessions/{sensitive}/ticket",   [403, 403, 403, 403, 409, 403]],
  ["POST sessions/{sensitive}/watch",    [403, 403, 403, 409, 403, 409]],
  ["POST sessions/{sensitive}/end",      [403, 403, 403, 409, 409, 409]],
  ["GET sessions/{glass}",             [403, 200, 200, 200, 200, 200]],
  ["GET sessions/{glass}/recording",   [403, 200, 200, 200, 200, 200]],
  ["GET sessions/{glass}/evidence",    [403, 200, 200, 200, 200, 200]],
  ["POST sessions/{glass}/watch",      [403, 403, 403, 403, 403, 409]],
  ["POST sessions/{glass}/review",     [403, 403, 422, 422, 422, 403]],
];

let gateway, people, values, request;

test.beforeAll(async () => {
  gateway = await startGateway({ evidence: { log: null } });
  people = Object.fromEntries(await Promise.all(ROLES.map(async (role) => [role, await signIn(gateway, role)])));
  const { owner, teammate, admin } = people;
  const [[prodPod], [devPod]] = await Promise.all([readyPods("prod", "shop-prod"), readyPods("dev", "shop-dev")]);
  const target = { cluster: "prod", namespace: "shop-prod", pod: prodPod };
  const sensitive = (await owner.createSession({ ...target, volume_access: true })).id;
  await teammate.act(sensitive, "approve");
  await owner.act(sensitive, "start");
  const glass = (await admin.createSession({ ...target, glass_broken: true })).id;
  await Promise.all([owner.end(sensitive), admin.end(glass)]);
  values = { ...target, app: "shop", sensitive, glass };
  request = { cluster: "dev", namespace: "shop-dev", pod: devPod, container: "app", minutes: 15, reason: "Look" };
});

test.afterAll(() => gateway.stop());

function call(client, route, body = {}) {
  const [method, template] = route.split(" ");
  const path = template.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  return method === "GET" ? client.get(path) : client.post(path, path === "sessions" ? { ...request, ...body } : body);
}

test("the table has every route of the OpenAPI document", async () => {
  const { paths } = (await new Client(gateway.url).get("openapi.json")).body;
  const documented = Object.entries(paths)
    .filter(([path]) => path.startsWith("/api/v1/"))
    .flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.slice(8)}`));
  const listed = TABLE.map(([route]) => route.replace(/\{(sensitive|glass)\}/, "{id}"));
  expect([...new Set(listed)].sort()).toEqual(documented.sort());
});

test("each role gets its answer on each route, and each refusal is explained, audited and changes nothing", async () => {
  const { admin } = people;
  const sessions = async () => (await admin.get("sessions")).body;
  const before = { sessions: await sessions(), cursor: (await admin.get("audit")).body.next_cursor };
  const refusals = [];
  for (const [route, statuses, body] of TABLE) {
    expect.soft((await call(new Client(gateway.url), route, body)).status, `${route} without a sign-in`).toBe(401);
    for (const [column, role] of ROLES.entries()) {
      const reply = await call(people[role], route, body);
      expect.soft(reply.status, `${route} as ${role}: ${reply.text.slice(0, 200)}`).toBe(statuses[column]);
      if (reply.status >= 400) expect.soft(reply.headers.get("content-type"), route).toBe("application/problem+json");
      if (reply.status !== 403) continue;
      expect.soft(reply.body.detail).toMatch(/^(Only |You can't |This recording is sensitive)/);
      refusals.push([role, reply.body.detail]);
    }
  }
  expect(await sessions()).toEqual(before.sessions);
  const { entries } = (await admin.get(`audit?cursor=${before.cursor}`)).body;
  const audited = entries.filter(({ action }) => action.startsWith("refused."));
  expect(audited.map(({ by, note }) => [by.name, note])).toEqual(refusals);
});

test("lists hold only what the caller may see", async () => {
  const { sensitive, glass } = values;
  const visible = { outsider: [], reviewer: [glass], auditor: [glass, sensitive], teammate: [glass, sensitive] };
  for (const [role, ids] of Object.entries(visible)) {
    const listed = (await people[role].get("sessions")).body.sessions;
    const exported = (await people[role].get("history/export?format=json")).body;
    expect(
      [listed, exported].map((sessions) => sessions.map(({ id }) => id)),
      role,
    ).toEqual([ids, ids]);
  }
});
