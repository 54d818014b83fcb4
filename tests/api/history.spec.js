// Finding past sessions: filters, pages, exports, and an app's releases and activity.
import { expect, test } from "@playwright/test";
import { DATABASES, HOSTILE, expectProblem, openStage, read } from "./oversight/stage.js";

const ids = (sessions) => sessions.map(({ id }) => id);

/** RFC 4180, as a row of named cells for each line after the first. */
function parseCsv(text) {
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r\n)/gy)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === "\r\n") rows.push([]);
  }
  return rows.slice(1, -1).map((cells) => Object.fromEntries(cells.map((cell, column) => [rows[0][column], cell])));
}

for (const database of DATABASES) {
  test.describe(`history on ${database}`, () => {
    let stage, denied, glass, waiting, old;
    const find = async (client, query = "") => ids((await read(client, `sessions?${query}`)).sessions);

    test.beforeAll(async () => {
      stage = await openStage(database);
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

    test("a bad filter is refused by name", async () => {
      for (const [query, status, message] of [
        ["from=29/02/2020", 422, "from: must be a day such as"],
        ["from=2020-03-02&to=2020-03-01", 422, "to: must not be before from"],
        ["limit=201", 422, "limit: must be 1 to 200"],
        ["cursor=nonsense", 422, "cursor: must be the next_cursor"],
        ["app=a%00b", 422, "app: must be one line"],
        ["tier=orbit", 400, "tier: unknown variant `orbit`"],
        ["ap=shop", 400, "unknown field `ap`"],
      ]) {
        expectProblem(await stage.auditor.get(`sessions?${query}`), status, message);
      }
      expectProblem(await stage.auditor.get("history/export?to=soon"), 422, "to: must be a day");
    });

    test("each person finds and exports what they may see, and pages hold each session once", async () => {
      const all = [waiting, glass, denied, ...old];
      const seen = { admin: all, owner: all, teammate: [waiting, glass, denied], reviewer: [glass], outsider: [] };
      for (const [account, expected] of Object.entries(seen)) {
        const found = [];
        for (let cursor = ""; cursor !== null;) {
          const page = await read(stage[account], `sessions?limit=151&cursor=${cursor}`);
          found.push(...ids(page.sessions));
          cursor = page.next_cursor;
        }
        expect(found, account).toEqual(expected);
        expect(ids(await read(stage[account], "history/export?format=json")), account).toEqual(expected);
      }
      expect(await find(stage.teammate, "app=ledger")).toEqual([]);
    });

    test("no cell of the CSV is a formula, the JSON is exact, and each export is audited", async () => {
      const { auditor } = stage;
      const { headers, text } = await auditor.get("history/export?person=owner");
      expect(headers.get("content-disposition")).toBe('attachment; filename="tower-history.csv"');
      expect(text[0]).toBe("\ufeff");
      const rows = parseCsv(text.slice(1));
      expect(ids(rows)).toEqual([denied, ...old]);
      const reason = `'${HOSTILE.replace("\n@SUM(1);-2", "\n'@SUM(1);'-2")}`;
      expect(rows[0]).toMatchObject({ requester_email: "owner@example.com", end_reason: "denied", reason });
      expect(await read(auditor, "history/export?format=json&person=owner&app=shop")).toMatchObject([
        { reason: HOSTILE },
      ]);
      expect((await read(auditor, "audit")).entries.at(-1)).toMatchObject({
        action: "access.exported",
        by: { name: "auditor" },
        details: { filter: 'app="shop" format="json" person="owner"' },
      });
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
}
