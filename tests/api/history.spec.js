// The history's SQL on PostgreSQL. The rest is in gateway/tests/gateway.
import { expect, test } from "@playwright/test";
import { HOSTILE, expectProblem, openStage, read } from "./oversight/stage.js";

const ids = (sessions) => sessions.map(({ id }) => id);

test.describe("history on PostgreSQL", () => {
  let stage, denied, glass, waiting, old;
  const find = async (client, query = "") => ids((await read(client, `sessions?${query}`)).sessions);

  test.beforeAll(async () => {
    stage = await openStage("PostgreSQL");
    denied = (await stage.request(stage.owner, { reason: HOSTILE })).id;
    await stage.teammate.act(denied, "deny");
    glass = (await stage.breakGlass()).id;
    waiting = (await stage.request(stage.teammate)).id;

    // 450 sessions on Ground of another team's app, all in one millisecond, so that only the id orders them.
    const then = "2020-02-29T23:59:59.999Z";
    const changes = { id: "OLD-ID", app: "ledger", team: "books", tier: "ground", requested_at: then };
    const body = JSON.stringify({ ...(await stage.owner.session(denied)), ...changes }).replaceAll("'", "''");
    await stage.sql(`
        WITH RECURSIVE numbers (n) AS (SELECT 1000 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1449)
        INSERT INTO sessions (id, body, created_at, app, cluster, namespace, tier, requester_key, requester_email,
          requester_name, glass_broken, team, state, version, digest, review_due, in_progress)
        SELECT 'old' || n, REPLACE('${body}', 'OLD-ID', 'old' || n), ${Date.parse(then)}, 'ledger', cluster, namespace,
          'ground', requester_key, requester_email, requester_name, 0, 'books', state, version, digest, 0, 0
        FROM numbers, sessions WHERE id = '${denied}'`);
    old = Array.from({ length: 450 }, (_, index) => `old${1449 - index}`);
  });

  test.afterAll(() => stage?.gateway.stop());

  test("each filter narrows the list, which is newest first", async () => {
    for (const [query, expected] of Object.entries({
      "limit=4": [waiting, glass, denied, old[0]],
      "app=shop": [waiting, glass, denied],
      "app=+shop+&person=&tier=flight": [waiting, glass, denied],
      "app=no'such": [],
      "person=TeamMate": [waiting],
      "person=Admin%40Example.com": [glass],
      "person=%25": [],
      "person=AMMA": [waiting],
      "cluster=prod&limit=4": [waiting, glass, denied, old[0]],
      "cluster=dev": [],
      "review=due": [glass],
      "review=unreviewed": [glass],
      "review=reviewed": [],
      "tier=ground&limit=2": old.slice(0, 2),
      "state=requested": [waiting],
      "state=ended&glass_broken=false&app=shop": [denied],
      "glass_broken=true": [glass],
      "overdue=true": [],
      "overdue=false&tier=flight": [waiting, glass, denied],
      "from=2020-03-01": [waiting, glass, denied],
      "from=2020-02-29&to=2020-02-29&limit=1": [old[0]],
      "to=2020-02-29T23:59:59.998Z": [],
    })) {
      expect(await find(stage.auditor, query), query).toEqual(expected);
    }
  });

  test("each person finds and exports what they may see, and pages hold each session once", async () => {
    const all = [waiting, glass, denied, ...old];
    const seen = { admin: all, owner: all, teammate: [waiting, glass, denied], reviewer: [glass], outsider: [] };
    for (const [account, expected] of Object.entries(seen)) {
      const found = [];
      for (let cursor = ""; cursor !== null;) {
        const page = await read(stage[account], `sessions?limit=151&cursor=${cursor}`);
        found.push(...ids(page.sessions));
        expect(page.total, account).toBe(expected.length);
        cursor = page.next_cursor;
      }
      expect(found, account).toEqual(expected);
      expect(ids(await read(stage[account], "history/export?format=json")), account).toEqual(expected);
    }
    expect(await find(stage.teammate, "app=ledger")).toEqual([]);
  });

  test("the choices have apps that are gone, and the audit log is searched from its end", async () => {
    for (const [account, apps] of Object.entries({ auditor: ["ledger", "shop"], teammate: ["shop"] })) {
      expect(await read(stage[account], "history/choices"), account).toEqual({ apps, clusters: ["prod"] });
    }
    for (const [query, expected] of Object.entries({
      [`session=${denied}`]: ["session.denied", "session.requested"],
      "severity=critical&app=shop&to=2999-01-01": ["session.glass_broken"],
      "person=MATE&action=session.": ["session.requested", "session.denied"],
      "to=2020-01-01": [],
    })) {
      const { entries } = await read(stage.auditor, `audit/search?${query}`);
      expect(
        entries.map(({ action }) => action),
        query,
      ).toEqual(expected);
    }
  });

  test("an app's page has its sessions by release and its activity, for its owners", async () => {
    const { owner, outsider, reviewer } = stage;
    const { releases, more } = await read(owner, "apps/shop/releases");
    expect([releases.map(({ sessions }) => ids(sessions)), more]).toEqual([[[waiting, denied], [glass]], false]);
    expect(releases[0]).toMatchObject({ version: expect.any(String), digest: expect.stringMatching(/^sha256:/) });

    await outsider.get(`sessions/${denied}`);
    expect((await read(owner, "apps/shop/activity")).entries.map(({ summary }) => summary)).toEqual([
      "teammate requested access to shop in prod",
      "The session is ready for its review",
      "The session ended: failed to start",
      "admin broke the glass on shop in prod",
      "teammate denied the request",
      "owner requested access to shop in prod",
    ]);
    for (const route of ["releases", "activity"]) {
      for (const client of [outsider, reviewer]) {
        expectProblem(await client.get(`apps/shop/${route}`), 403, "Only the app's owners, admins and auditors");
      }
      expectProblem(await owner.get(`apps/no%00such/${route}`), 404, "There is no such app.");
    }
  });
});
