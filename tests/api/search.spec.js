// The search of commands on PostgreSQL, with a real shell. gateway/tests/gateway has the same on SQLite.
import { expect, test } from "@playwright/test";
import { copyRecordedSession, makeApp, openTerminal } from "../support/index.js";
import { ACCOUNTS, openStage, read } from "./oversight/stage.js";

test("commands are found as text, rare or common, by those who may play them", async () => {
  const app = await makeApp({ cluster: "prod" });
  // A long list of other apps, which changes no answer.
  const apps = Array.from({ length: 1000 }, (_, number) => `app-${number}`);
  const rights = [{ groups: ["tower-reviewers", "tower-auditors"], may: ["review", "play_sensitive"], apps }];
  const stage = await openStage("PostgreSQL", { review: { flight: true }, rights }, [...ACCOUNTS, "load-1"]);
  const { owner, teammate, admin, reviewer, auditor, outsider, "load-1": colleague } = stage;
  const search = (client, text, more = "") => read(client, `sessions?command=${encodeURIComponent(text)}${more}`);
  const totals = (clients, text) => Promise.all(clients.map(async (client) => (await search(client, text)).total));
  try {
    const { id } = await owner.createSession({ ...app.target, hold: true });
    await teammate.act(id, "approve");
    await owner.act(id, "start");
    await owner.waitForSession(id, "active");
    const terminal = await openTerminal(owner, id);
    await terminal.run("/bin/echo -c 'DROP TABLE Été' xwordx 100% terraform");
    await owner.end(id);

    const { lines } = (await search(auditor, "drop table")).hits[id];
    expect(lines).toMatchObject([false, true].map((program) => ({ program, matched: "DROP TABLE" })));
    const { events } = await read(auditor, `sessions/${id}/commands`);
    expect(events.find(({ path }) => path === "/bin/echo").millis).toBe(lines[1].millis);
    for (const [total, texts] of [
      [1, ["ECHO", "ech", '/bin/echo  -c "drop', "été", "100%"]],
      [0, ["table drop", "rm", "e_ho", "e%o", "echo OR drop", "echo* NEAR(a) & !b:* '\\"]],
    ]) {
      for (const text of texts) expect(await totals([auditor], text), text).toEqual([total]);
    }
    expect((await read(auditor, "sessions?approver=MATE&review=due")).total).toBe(1);

    // The copies stay ordinary. They make `echo` a common word, and `xwordx` stays rare.
    await copyRecordedSession(stage.gateway, id, 600, { xwordx: "'other' || n" });
    await owner.act(id, "restrict", { reason: "It shows a table's name" });
    const everyone = [owner, teammate, admin, colleague, reviewer, auditor, outsider];
    expect(await totals(everyone, "xwordx")).toEqual([1, 1, 1, 1, 1, 0, 0]);
    await reviewer.act(id, "review", { verdict: "justified", note: "Fine" });
    expect(await totals(everyone, "xwordx")).toEqual([1, 1, 1, 0, 1, 0, 0]);
    expect(await totals(everyone, "echo")).toEqual([601, 601, 601, 600, 601, 600, 0]);
    expect(await totals([colleague], "other599")).toEqual([1]);
    expect(await search(auditor, "xwordx", "&limit=1")).toEqual(await search(auditor, "nothing", "&limit=1"));
  } finally {
    await Promise.all([stage.gateway.stop(), app.remove()]);
  }
});
