// Revoking, signing out, co-owners and tokens across two replicas on PostgreSQL, with a real shell.
// The rules, and the same SQL on SQLite, are tested in gateway/tests/gateway.
import { expect, test } from "@playwright/test";
import {
  Client,
  freePort,
  leftovers,
  openTerminal,
  postgresDatabase,
  psql,
  readyPods,
  signIn,
  startGateway,
} from "../support/index.js";
import { expectProblem, read } from "./oversight/stage.js";

/** What docs/rights.md promises. */
const WITHIN = { timeout: 5_000 };
const SIGNED_OUT = { type: "refused", message: "Your sign-in has ended." };

let database, replicas;

test.beforeAll(async () => {
  database = await postgresDatabase();
  replicas = [];
  for (const port of [await freePort(), await freePort()]) {
    const apps = { shop: { owner: "platform", co_owners: ["shop-team"], workloads: { cache: ["storage"] } } };
    replicas.push(await startGateway({ database, apps, replica_url: `http://127.0.0.1:${port}` }, { port }));
  }
});

test.afterAll(() => Promise.all(replicas.map((replica) => replica.stop())));

test("a person is revoked in mid-session from another replica, and stays out until restored", async () => {
  const accounts = ["owner", "teammate", "admin", "admin-alias"];
  const [owner, teammate, admin, watcher] = await Promise.all(accounts.map((name) => signIn(replicas[0], name)));
  const target = { cluster: "prod", namespace: "shop-prod", pod: (await readyPods("prod", "shop-prod"))[0] };
  const { id } = await owner.createSession(target);
  await teammate.act(id, "approve");
  await owner.act(id, "start");
  await owner.waitForSession(id, "active");
  const held = await psql(database, "SELECT url FROM leases JOIN replicas ON id = replica");
  const [holder, other] = held.endsWith(`:${replicas[0].port}/`) ? replicas : replicas.toReversed();
  expect(held).toContain(`:${holder.port}`);

  const terminal = await openTerminal(owner.at(holder), id);
  expect(await terminal.run("echo before")).toBe("before");
  const watches = await Promise.all(
    [watcher, teammate].map((one) => openTerminal(one.at(holder), id, { watch: true })),
  );
  const revoke = async (person) => {
    const reply = await admin.at(other).post("people/revoke", { person, reason: "Left the company" });
    expect(reply.status, reply.text).toBe(200);
    return reply.body;
  };

  await test.step("signing out on the other replica closes that watch alone", async () => {
    await watcher.at(other).post("/auth/logout");
    expect(await watches[0].waitForMessage("refused", WITHIN)).toEqual(SIGNED_OUT);
    await terminal.run("echo still-watched");
    await watches[1].waitFor("still-watched");
  });

  await test.step("revoking the approver closes their watch, and the session goes on", async () => {
    expect(await revoke("teammate@example.com")).toMatchObject({ sessions: [] });
    expect(await watches[1].waitForMessage("refused", WITHIN)).toEqual(SIGNED_OUT);
    expect(await terminal.run("echo after")).toBe("after");
  });

  await test.step("revoking the requester ends the shell", async () => {
    terminal.type("while sleep 0.2; do echo tick; done\r");
    await terminal.waitFor("tick\r\ntick");
    expect(await revoke("owner@example.com")).toMatchObject({ sessions: [id] });
    await expect.poll(() => terminal.socket.readyState, WITHIN).toBe(terminal.socket.CLOSED);
    for (const replica of replicas) expectProblem(await owner.at(replica).get("me"), 401, "Sign in first.");

    const ended = await admin.settled(id);
    expect(ended).toMatchObject({ ended_by: { name: "admin" }, recording: { complete: true } });
    const { events } = await admin.recording(id);
    const lastTick = events.findLast(([, code, data]) => code === "o" && data.includes("tick"))[0];
    expect(Date.parse(ended.started_at) + lastTick * 1000 - Date.parse(ended.ended_at)).toBeLessThan(WITHIN.timeout);
    await expect.poll(() => leftovers(ended)).toEqual([]);
  });

  await test.step("no account of theirs signs in until an admin restores them", async () => {
    for (const account of ["owner", "owner-alias"]) {
      expectProblem(await new Client(holder.url, account).trySignIn(), 403, "has been revoked");
    }
    expect((await read(admin, "people")).revoked.map(({ person }) => person.name)).toEqual(["owner", "teammate"]);
    await admin.at(other).post("people/restore", { person: "teammate@example.com", reason: "A mistake" });
    const back = await signIn(holder, "teammate");
    expect((await read(back, "sessions")).sessions).toMatchObject([{ id, co_owners: ["shop-team"] }]);
  });
});

test("a browser's new sign-in takes the place of its old one", async () => {
  const auditor = await signIn(replicas[0], "auditor");
  const { cookie } = auditor;
  await auditor.trySignIn();
  expectProblem(await new Client(replicas[1].url).get("me", { cookie }), 401, "Sign in first.");
  const { entries } = await read(auditor, "audit");
  const signedIn = { action: "person.signed_in", by: { name: "auditor" }, details: { groups: "tower-auditors" } };
  expect(entries.slice(-2)).toMatchObject([signedIn, signedIn]);

  // Someone else signs in in the same browser.
  auditor.account = "admin";
  await auditor.trySignIn();
  const signedOut = { action: "person.signed_out", by: { name: "auditor" } };
  expect((await read(auditor, "audit")).entries.at(-1)).toMatchObject(signedOut);
});

test("a StatefulSet with an owner of its own is closed to the namespace's owners", async () => {
  const member = await signIn(replicas[0], "load-1");
  const { pods } = await read(member, "environments/prod/shop-prod");
  expect(new Set(pods.map(({ name }) => name.split("-")[0]))).toContain("api");
  expect(pods.map(({ name }) => name)).not.toContain("cache-0");
  const reply = await member.tryCreateSession({ cluster: "prod", namespace: "shop-prod", pod: "cache-0" });
  expectProblem(reply, 403, "Only the app's owners");
});

test("a service token that one replica makes works on the other, until it is revoked", async () => {
  const admin = await signIn(replicas[0], "admin");
  const { token, secret } = (await admin.post("tokens", { name: "SIEM", scopes: ["audit_log"], days: 1 })).body;
  const get = (path) => new Client(replicas[1].url).get(path, { authorization: `Bearer ${secret}` });
  expect((await get("audit")).body.entries.at(-1)).toMatchObject({ action: "token.created" });
  expectProblem(await get("sessions"), 403, "Only a token for the history");
  expect(await read(admin, "tokens")).toMatchObject([{ name: "SIEM", last_used_at: expect.any(String) }]);
  await admin.post(`tokens/${token.id}/revoke`);
  expectProblem(await get("audit"), 401, "was revoked");
});

test("a change of owners is audited once, though both replicas see it", async () => {
  const admin = await signIn(replicas[0], "admin");
  await Promise.all(replicas.map((replica) => replica.restart({ apps: { shop: { co_owners: null } } })));
  const changes = async () =>
    (await read(admin, "audit")).entries.filter(({ details }) => details.to && details.namespace === "shop-prod");
  await expect.poll(() => psql(database, "SELECT COUNT(*) FROM session_co_owners")).toBe("0");
  await expect
    .poll(changes)
    .toMatchObject([{ details: { from: "platform, shop-team; cache: storage", to: "platform; cache: storage" } }]);
});
