// What all routes have in common: sign-in, bad input, limits, and the probes.
import { once } from "node:events";
import { connect } from "node:net";
import { expect, test } from "@playwright/test";
import {
  Client,
  freePort,
  postgresDatabase,
  readyPods,
  signIn,
  startGateway,
  tcpProxy,
  until,
} from "../support/index.js";

let gateway, owner, target;
test.beforeAll(async () => {
  gateway = await startGateway();
  owner = await signIn(gateway, "owner");
  target = { cluster: "dev", namespace: "shop-dev", pod: (await readyPods("dev", "shop-dev"))[0] };
});
test.afterAll(() => gateway.stop());
test.afterEach(async () => expect((await owner.get("sessions")).body.sessions).toEqual([]));

const answer = ({ status, body }) => [status, body.detail];

test("the sign-in uses PKCE, and its cookie is HttpOnly, SameSite and dead after signing out", async () => {
  const client = new Client(gateway.url, "teammate");
  const provider = new URL((await client.get("/auth/login")).headers.get("location"));
  expect(provider.searchParams.get("code_challenge_method")).toBe("S256");
  const cookie = (await client.trySignIn()).headers.getSetCookie().find((line) => line.startsWith("tower="));
  expect(cookie).toMatch(/HttpOnly; SameSite=Lax/);
  expect((await client.get("me")).body.actor).toMatchObject({ teams: ["shop-team"], admin: false });

  expect((await client.post("/auth/logout")).status).toBe(204);
  expect(answer(await client.get("me", { cookie: cookie.split(";")[0] }))).toEqual([401, "Sign in first."]);
});

test("a callback that this browser did not begin signs nobody in", async () => {
  const client = new Client(gateway.url);
  const reply = await client.get("/auth/callback?state=unknown&code=unknown");
  expect(answer(reply)).toEqual([400, expect.stringContaining("has expired, or began elsewhere")]);
  expect(client.cookie).toBe("");
});

test("one group as a string counts, groups left out are explained, and an unverified address is dropped", async () => {
  const me = async (account) => (await (await signIn(gateway, account)).get("me")).body.actor;
  expect((await me("single-group")).teams).toEqual(["shop-team"]);
  expect((await me("unverified")).person.email).toBeNull();
  const overage = new Client(gateway.url, "overage");
  expect(answer(await overage.trySignIn())).toEqual([403, expect.stringContaining("You are in too many groups")]);
  expect((await overage.get("me")).status).toBe(401);
  expect((await overage.get(new URL("/groups-fetched", gateway.config.oidc.issuer).href)).text).toBe("0");
});

test("the claims that Auth0, Cognito, Entra and Okta send all sign in, with a verified address", async () => {
  for (const account of ["auth0", "cognito", "entra", "okta"]) {
    const { actor } = (await (await signIn(gateway, account)).get("me")).body;
    expect([actor.person.email, actor.teams]).toEqual([`${account}@example.com`, ["shop-team"]]);
  }
});

test("while userinfo fails, nobody signs in without the address that it would have vouched for", async () => {
  const client = new Client(gateway.url, "okta-overloaded");
  expect(answer(await client.trySignIn())).toEqual([503, expect.stringContaining("does not answer")]);
  expect((await client.get("me")).status).toBe(401);
});

test("with the identity provider down, those who are signed in carry on", async () => {
  const own = await startGateway();
  const client = await signIn(own, "owner");
  await own.restart({ oidc: { issuer: `http://127.0.0.1:${await freePort()}` } });
  expect((await client.get("apps")).status).toBe(200);
  expect(answer(await client.get("/auth/login"))).toEqual([503, expect.stringContaining("does not answer")]);
  await own.stop();
});

test("a bad request names its field", async () => {
  for (const [fields, status, detail] of [
    [{ reason: undefined }, 422, "reason: is required"],
    [{ reason: " \r\n" }, 422, "reason: say why you need this access"],
    [{ reason: "é".repeat(2001) }, 422, "reason: must be at most 2000 characters"],
    [{ reason: "\u001b[2J" }, 422, "reason: must not hold the control character U+001B"],
    [{ minutes: 90 }, 422, "minutes: must be 15, 30 or 60"],
    [{ minutes: "15" }, 422, "minutes: invalid type"],
    [{ mode: "exec" }, 422, "mode: unknown variant"],
    [{ ticket: "javascript:alert(1)" }, 422, "ticket: must be an http or https link"],
    [{ keep_pod: true }, 422, "keep_pod: needs live mode"],
    [{ glass_borken: true }, 422, "glass_borken: unknown field"],
    [{ pod: "../secrets" }, 422, "pod: must be 1 to 253"],
    [{ container: "absent" }, 422, "container: the pod has no such container"],
    [{ pod: "absent" }, 404, "pod: "],
    [{ namespace: "kube-system" }, 404, "namespace: "],
    [{ cluster: "absent" }, 404, "cluster: "],
  ]) {
    const { body } = await owner.tryCreateSession({ ...target, ...fields });
    const field = detail.split(":")[0];
    expect.soft(body).toMatchObject({ status, field, detail: expect.stringContaining(detail) });
  }
});

test("a write needs JSON of at most 64 KiB, and no foreign origin", async () => {
  const valid = JSON.stringify({ ...target, container: "app", minutes: 15, reason: "Look" });
  for (const [body, headers, status, detail] of [
    [valid, { "content-type": "text/plain" }, 415, "The Content-Type must be application/json."],
    [valid, { origin: "http://other.test" }, 403, `The Origin must be ${gateway.url}.`],
    [valid.padEnd(64 * 1024 + 1), {}, 413, "The body must be at most 64 KiB."],
    ["[]", {}, 400, "The body must be a JSON object."],
    [valid.slice(0, -1), {}, 400, expect.stringContaining("The body is not JSON")],
  ]) {
    expect.soft(answer(await owner.post("sessions", body, headers))).toEqual([status, detail]);
  }
});

test("what does not exist is a problem too", async () => {
  expect(answer(await owner.get("sessions/%00"))).toEqual([404, "There is no such session."]);
  expect(answer(await owner.get("sessions/%ff"))).toEqual([400, expect.stringContaining("UTF-8")]);
  expect(answer(await owner.get("nothing"))).toEqual([404, "There is no such route."]);
  expect(answer(await owner.post("queue"))).toEqual([405, "This route has no such method."]);
});

test("the rate limit holds for one person and spares the others", async () => {
  const own = await startGateway({ limits: { requests_per_second: 2 } });
  const [hasty, other] = [await signIn(own, "owner"), await signIn(own, "teammate")];
  const replies = await Promise.all(Array.from({ length: 60 }, () => hasty.get("me")));
  const refused = replies.find(({ status }) => status !== 200);
  expect(answer(refused)).toEqual([429, "Too many requests. The limit is 2 a second."]);
  expect(refused.headers.get("retry-after")).toBe("1");
  expect((await other.get("me")).status).toBe(200);
  await own.stop();
});

test("a connection past the limit is refused at once, and there is room again when others close", async () => {
  const own = await startGateway({ limits: { connections: 4 } });
  const sockets = Array.from({ length: 5 }, () => connect(own.port, "127.0.0.1"));
  const [refusal] = await Promise.any(sockets.map((socket) => once(socket, "data")));
  expect(String(refusal)).toMatch(/^HTTP\/1.1 503.*Too many connections/s);
  sockets.forEach((socket) => socket.destroy());
  await until("room for a connection", async () => (await fetch(`${own.url}/healthz`).catch(() => ({}))).ok);
  await own.stop();
});

test("without its database a gateway is alive and not ready", async () => {
  const database = await tcpProxy(await postgresDatabase());
  const own = await startGateway({ database: database.url });
  const anyone = new Client(own.url);
  database.cut();
  expect(answer(await anyone.get("/readyz"))).toEqual([503, "The database does not answer."]);
  expect((await anyone.get("/healthz")).status).toBe(200);
  database.restore();
  await until("readiness", async () => (await anyone.get("/readyz")).status === 200);
  expect((await anyone.get("/metrics")).text).toMatch(/^tower_http_responses_total\{status="503"\} [1-9]/m);
  await own.stop();
  database.close();
});
