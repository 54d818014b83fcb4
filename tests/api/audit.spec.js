// The audit log's SQL on PostgreSQL. The rest is in gateway/tests/gateway.
import { createHash } from "node:crypto";
import { expect, test } from "@playwright/test";
import { run, tower } from "../support/index.js";
import { HOSTILE, expectProblem, openStage, read } from "./oversight/stage.js";

/** As docs/audit.md tells a reader to work it out. */
async function hashOf(entry) {
  const sorted = await run("jq", ["--join-output", "--compact-output", "--sort-keys", "del(.hash)"], {
    input: JSON.stringify(entry),
  });
  return createHash("sha256").update(sorted).digest("hex");
}

test.describe("the audit log on PostgreSQL", () => {
  let stage, session;
  const whole = () => read(stage.auditor, "audit");

  test.beforeAll(async () => {
    stage = await openStage("PostgreSQL");
    const { owner, teammate, outsider } = stage;
    session = await stage.request(owner, { reason: HOSTILE });
    await owner.post(`sessions/${session.id}/approve`);
    await teammate.act(session.id, "approve", { note: "Go ahead" });
    await owner.act(session.id, "end");
    await outsider.tryCreateSession(stage.target);
    await stage.breakGlass();
  });

  test.afterAll(() => stage?.gateway.stop());

  test("it holds each step and each refusal, chained, and the gateway prints the same", async () => {
    const { entries, head } = await whole();
    expect(entries.slice(5, 12).map(({ action, severity, by }) => [action, severity, by.name])).toEqual([
      ["person.signed_in", "info", expect.any(String)],
      ["session.requested", "info", "owner"],
      ["refused.approve", "warning", "owner"],
      ["session.approved", "info", "teammate"],
      ["session.ended", "info", "owner"],
      ["refused.request", "warning", "outsider"],
      ["session.glass_broken", "critical", "admin"],
    ]);
    expect(entries[6]).toMatchObject({
      session: session.id,
      app: "shop",
      note: HOSTILE,
      details: { tier: "flight" },
    });
    const hashes = entries.map(({ hash }) => hash);
    expect(entries.map(({ previous }) => previous)).toEqual(["0".repeat(64), ...hashes.slice(0, -1)]);
    expect(await hashOf(entries[6])).toBe(hashes[6]);
    expect(head).toEqual({ seq: entries.length, hash: hashes.at(-1) });

    const printed = stage.gateway.logs().trim().split("\n");
    expect(printed.map((line) => JSON.parse(line)).filter(({ hash }) => hash)).toEqual(entries);
  });

  test("a reader that resumes by cursor misses nothing and gets nothing twice", async () => {
    const { auditor, outsider } = stage;
    const seen = [];
    let cursor = 0;
    const catchUp = async () => {
      for (let page; page?.entries.length !== 0; cursor = page.next_cursor) {
        page = await read(auditor, `audit?cursor=${cursor}&limit=3`);
        seen.push(...page.entries);
      }
    };
    const before = (await whole()).head.seq;
    await Promise.all([catchUp(), ...Array.from({ length: 20 }, () => outsider.get(`sessions/${session.id}`))]);
    await catchUp();
    expect(seen).toHaveLength(before + 20);
    expect(seen).toEqual((await whole()).entries);

    expectProblem(await auditor.get(`audit?cursor=${cursor + 1}`), 422, `cursor: must be 0 to ${cursor}`);
    expectProblem(await auditor.get("audit?limit=1001"), 422, "limit: must be 1 to 1000");
    expectProblem(await auditor.get("audit?cursor=first"), 400, "cursor");
  });

  test("a flood of refusals pushes no step off a timeline", async () => {
    const { id } = await stage.breakGlass();
    for (let n = 0; n < 101; n++) await stage.outsider.get(`sessions/${id}`);
    const { entries, shortened } = await read(stage.owner, `sessions/${id}/timeline`);
    expect([entries[0].action, entries.length, shortened]).toEqual(["session.glass_broken", 103, true]);
  });

  test("tower verify finds an entry that was changed, hidden or removed", async () => {
    const { sql, gateway } = stage;
    const { entries, head } = await whole();
    const verify = (...more) => tower(["verify", "--audit", "--config", gateway.configFile, ...more]);
    const known = ["--head", `${head.seq}:${head.hash}`];
    expect(await verify(...known)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`whole up to ${known[1]}`),
    });

    const forged = { ...entries[8], note: "Forged" };
    const rehashed = JSON.stringify({ ...forged, hash: await hashOf(forged) });
    await sql("CREATE TABLE honest AS SELECT * FROM audit");
    for (const [tampering, message] of [
      ["UPDATE audit SET body = REPLACE(body, 'Go ahead', 'Forged')", "entry 9 was changed"],
      [`UPDATE audit SET body = '${rehashed}' WHERE seq = 9`, "entry 9 was replaced"],
      ["UPDATE audit SET session_id = NULL WHERE seq = 8", "entry 8 was changed: it is filed under"],
      ["DELETE FROM audit WHERE seq = 2", "entry 2 was removed"],
      ["DELETE FROM audit WHERE seq > 5", "the end of the log was removed: it stops at entry 5"],
    ]) {
      await sql(tampering);
      expect(await verify(...known)).toMatchObject({ code: 1, stdout: expect.stringContaining(message) });
      await sql("DELETE FROM audit; INSERT INTO audit SELECT * FROM honest");
    }
  });
});
