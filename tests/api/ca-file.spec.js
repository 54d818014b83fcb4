// `ca_file`: services whose certificates a private authority signed.
import { once } from "node:events";
import { connect } from "node:net";
import { createServer } from "node:tls";
import { expect, test } from "@playwright/test";
import { Cli } from "../support/cli.js";
import { Client, lab, makeApp, recordSession, signIn, startGateway, tower } from "../support/index.js";
import { expectProblem, finding, openStage } from "./oversight/stage.js";
import * as standIns from "./oversight/stand-ins.js";

const { BACKSTAGE_TOKEN, SLACK_PATH, WEBHOOK_SECRET, StandIn, privateAuthority, user } = standIns;

let authority, another;
test.beforeAll(async () => ([authority, another] = await Promise.all([privateAuthority(), privateAuthority()])));

/** Puts TLS in front of one of the lab's plain services. */
async function behindTls(target, tls) {
  const { hostname, port } = new URL(target);
  const server = createServer(tls, (near) => {
    const far = connect(Number(port), hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server: server.unref(), url: `https://127.0.0.1:${server.address().port}` };
}

test("the channels and the catalog are called only with their own authority's file", async () => {
  const { tls } = authority;
  const services = await Promise.all([
    standIns.slack(tls),
    standIns.webhook(tls),
    standIns.backstage([user("admin", "group:default/shop-team")], tls),
  ]);
  const [slack, webhook, backstage] = services;
  const trusting = (ca_file) => {
    const portal = { url: backstage.url, token: BACKSTAGE_TOKEN, ca_file };
    const notifications = {
      slack: { url: slack.url + SLACK_PATH, ca_file },
      webhook: { url: webhook.url, secret: WEBHOOK_SECRET, ca_file },
      backstage: portal,
    };
    return { catalog: { backstage: portal }, notifications };
  };
  const stage = await openStage("SQLite", trusting(another.file), ["owner", "admin"]);
  const { id } = await stage.request(stage.owner);
  const checks = [["Catalog", "Backstage"], ...["Slack", "Webhook", "Backstage"].map((one) => ["Notifications", one])];
  const health = (check) => expect.poll(() => finding(stage.admin, ...check), check.join(": "));
  for (const check of checks) {
    await health(check).toMatchObject({
      level: "warning",
      detail: expect.stringContaining("invalid peer certificate"),
    });
  }
  expect(services.flatMap(({ calls }) => calls)).toEqual([]);

  await stage.gateway.restart(trusting(authority.file));
  await Promise.all(services.map((service) => service.taken(id)));
  for (const check of checks) await health(check).toMatchObject({ level: "ok" });
  await stage.gateway.stop();
  services.forEach((service) => service.close());
});

test("a sign-in goes to the identity provider only with its own authority's file", async () => {
  const discovery = ({ origin }) => ({
    issuer: origin,
    authorization_endpoint: `${origin}/authorize`,
    jwks_uri: `${origin}/keys`,
    response_types_supported: ["code"],
    subject_types_supported: ["public"],
    id_token_signing_alg_values_supported: ["RS256"],
  });
  const headers = { "content-type": "application/json" };
  const answer = ({ url }) => ({
    status: 200,
    headers,
    body: url.pathname === "/keys" ? { keys: [] } : discovery(url),
  });
  const provider = await StandIn.start(answer, authority.tls);
  const gateway = await startGateway({ oidc: { issuer: provider.url } }, { start: false });
  const client = new Client(gateway.url);
  for (const ca_file of [null, another.file]) {
    await gateway.restart({ oidc: { ca_file } });
    expectProblem(await client.get("/auth/login"), 503, "invalid peer certificate");
    expect([provider.calls, client.cookie]).toEqual([[], ""]);
  }

  await gateway.restart({ oidc: { ca_file: authority.file } });
  expect((await client.get("/auth/login")).headers.get("location")).toContain(`${provider.url}/authorize?`);
  await gateway.stop();
  provider.close();
});

test("the bucket and the transparency log are called only with their own authority's file", async () => {
  const [bucket, log] = await Promise.all(
    [lab.store.endpoint, lab.log.url].map((url) => behindTls(url, authority.tls)),
  );
  const trusting = (forBucket, forLog) => ({
    store: { endpoint: bucket.url, ca_file: forBucket.file },
    evidence: { log: { url: log.url, ca_file: forLog.file } },
  });
  const gateway = await startGateway(trusting(another, another));
  const [owner, app] = await Promise.all([signIn(gateway, "owner"), makeApp()]);
  const refused = await owner.post("sessions", { ...app.target, minutes: 15, reason: "Look at it" });
  expect([refused.status, refused.body.detail]).toEqual([503, expect.stringContaining("invalid peer certificate")]);

  await gateway.restart(trusting(authority, another));
  const { id } = await recordSession(owner, app.target, "echo hello");
  const recording = () => expect.poll(async () => (await owner.get(`sessions/${id}`)).body.recording);
  await recording().toMatchObject({ complete: true, problem: expect.stringContaining("invalid peer certificate") });
  await gateway.restart(trusting(authority, authority));
  await recording().toMatchObject({ anchor: "anchored" });
  await gateway.stop();
  await app.remove();
  [bucket, log].forEach(({ server }) => server.close());
});

test("a file that is missing or holds no certificate stops the start, and its table is named", async () => {
  const service = await StandIn.start(() => ({ status: 200 }), authority.tls);
  const { url } = service;
  for (const [ca_file, problem] of [
    ["absent.pem", "absent.pem"],
    [lab.signer_key, "the CA file holds no PEM certificate"],
  ]) {
    for (const [overrides, table] of [
      [{ oidc: { ca_file } }, "oidc: "],
      [{ cluster: { dev: { argocd: { ca_file } } } }, "argocd: "],
      [{ store: { ca_file } }, "store: ca_file: "],
      [{ evidence: { log: { ca_file } } }, "evidence: log"],
      [{ catalog: { backstage: { url, ca_file } } }, "catalog: backstage: "],
      [{ notifications: { slack: { url, ca_file } } }, "notifications: slack: "],
    ]) {
      const { configFile } = await startGateway(overrides, { start: false });
      const { code, stderr } = await tower(["serve", "--config", configFile]);
      expect.soft([code, stderr]).toEqual([1, expect.stringContaining(table)]);
      expect.soft(stderr).toContain(problem);
    }
  }
  expect(service.calls).toEqual([]);
  service.close();
});

test("kubectl tower reaches a gateway, and opens its WebSocket, only with its authority's file", async () => {
  const [gateway, app] = await Promise.all([startGateway(), makeApp({ cluster: "prod" })]);
  const [owner, { url }] = await Promise.all([signIn(gateway, "owner"), behindTls(gateway.url, authority.tls)]);
  for (const flags of [[], ["--certificate-authority", another.file]]) {
    expect(await new Cli().run("login", url, ...flags)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: .*invalid peer certificate.*--certificate-authority FILE\.\n$/),
    });
  }
  const cli = await Cli.signedInAs(owner, { url }, "--certificate-authority", authority.file);
  const waiting = await cli.open("debug", app.pod, "-n", app.namespace, "--reason", "Checkout answers 502");
  const [, id] = await waiting.waitFor(/\/sessions\/(\w+)\nWaiting for approval/);
  await owner.act(id, "end");
  await waiting.waitFor(/error: .* withdrew the request/);
  await Promise.all([waiting.exited(), gateway.stop(), app.remove()]);
});
