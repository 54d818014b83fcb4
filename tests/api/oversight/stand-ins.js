// Stand-ins for Slack, a webhook's receiver and Backstage. Each refuses what the real service is documented to refuse.
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { run, scratchFolder, until } from "../../support/index.js";

/** @typedef {{status: number, body?: any, headers?: Record<string, string>}} Answer */
/** @typedef {{method: string, url: URL, headers: any, text: string, json: any, at: number, status?: number}} Call */

export class StandIn {
  /** @type {Call[]} */
  calls = [];
  /** @type {((call: Call) => Answer | undefined | Promise<Answer | undefined>) | undefined} Answers first, if it has one. */
  fault;

  /**
   * @param {(call: Call) => Answer} answer
   * @param {{key: Buffer, cert: Buffer}} [tls] makes it serve https
   */
  static async start(answer, tls) {
    const standIn = new StandIn();
    standIn.server = (tls ? https : http).createServer({ ...tls }, async (request, response) => {
      const raw = await text(request);
      const { method, headers } = request;
      const json = raw.startsWith("{") && headers["content-type"] === "application/json" ? JSON.parse(raw) : undefined;
      const call = { method, headers, url: new URL(request.url, standIn.url), text: raw, json, at: Date.now() };
      standIn.calls.push(call);
      const { status, body = "", headers: extra } = (await standIn.fault?.(call)) ?? answer(call);
      call.status = status;
      response.writeHead(status, extra).end(typeof body === "string" ? body : JSON.stringify(body));
    });
    // An idle connection that is closed just as the gateway uses it again would cost a try.
    standIn.server.keepAliveTimeout = 0;
    await once(standIn.server.listen(0, "127.0.0.1"), "listening");
    standIn.url = `${tls ? "https" : "http"}://127.0.0.1:${standIn.server.address().port}`;
    return standIn;
  }

  /** Every call that names a session. */
  about(id) {
    return this.calls.filter((call) => call.text.includes(id) || call.url.pathname.includes(id));
  }

  /** Waits until it has accepted so many calls about a session, and gives them. */
  taken(id, count = 1) {
    const check = () => {
      const taken = this.about(id).filter(({ status }) => status < 300);
      return taken.length >= count && taken;
    };
    return until(() => `${count} accepted of ${JSON.stringify(this.about(id))}`, check, { interval: 50 });
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }
}

/** Makes a certificate authority. Gives its PEM file, and the key and certificate of a stand-in that it vouches for. */
export async function privateAuthority() {
  const cwd = scratchFolder();
  const make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  const signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
  await run("openssl", `${make} -keyout ca.key -out ca.pem -subj /CN=authority`.split(" "), { cwd });
  await run("openssl", `${make} -keyout key -out cert -subj /CN=stand-in ${signed}`.split(" "), { cwd });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  return { file: join(cwd, "ca.pem"), tls: { key, cert } };
}

export const SLACK_PATH = "/services/T0/B0/the-secret-part";

export const slack = (tls) =>
  StandIn.start(({ url, json }) => {
    if (url.pathname !== SLACK_PATH) return { status: 404, body: "no_service" };
    const fits = ({ type, text }) => type === "section" && text.text.length > 0 && text.text.length <= 3000;
    return json?.text && json.blocks.every(fits)
      ? { status: 200, body: "ok" }
      : { status: 400, body: "invalid_payload" };
  }, tls);

const KEY = Buffer.from("a key for the tests' webhook only");
export const WEBHOOK_SECRET = `whsec_${KEY.toString("base64")}`;

export const webhook = (tls) =>
  StandIn.start(({ headers, text }) => {
    const { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": signature } = headers;
    const expected = `v1,${createHmac("sha256", KEY).update(`${id}.${time}.${text}`).digest("base64")}`;
    return { status: signature === expected && Math.abs(Date.now() / 1000 - time) < 300 ? 204 : 401 };
  }, tls);

export const BACKSTAGE_TOKEN = "a-service-token";

/** Its `entities` may be changed at any time. It serves two on a page, whatever the limit. */
export async function backstage(entities = [], tls) {
  const standIn = await StandIn.start(({ method, url, headers, json }) => {
    if (headers.authorization !== `Bearer ${BACKSTAGE_TOKEN}`) return { status: 401, body: { error: "Unauthorized" } };
    if (method === "POST" && url.pathname === "/api/notifications") return notify(standIn.entities, json);
    if (url.pathname === "/api/catalog/entities/by-query") return query(standIn.entities, url.searchParams);
    return { status: 404 };
  }, tls);
  return Object.assign(standIn, { entities });
}

const referenceOf = ({ kind, metadata }) => `${kind}:${metadata.namespace ?? "default"}/${metadata.name}`.toLowerCase();

function notify(entities, { recipients, payload }) {
  const short = [payload.title, payload.topic, payload.scope].every((value) => value.length <= 255);
  const severe = ["critical", "high", "normal", "low"].includes(payload.severity);
  if (!short || !severe || !/^(https?:\/)?\//.test(payload.link)) return { status: 400 };
  if (recipients.type === "broadcast") return { status: 200, body: [{ payload }] };
  const named = (user) => [referenceOf(user), ...(user.relations ?? []).map(({ targetRef }) => targetRef)];
  const told = entities
    .filter((entity) => entity.kind === "User" && named(entity).some((one) => recipients.entityRef.includes(one)))
    .map(referenceOf)
    .filter((user) => !recipients.excludeEntityRef.includes(user));
  return { status: 200, body: told.map((user) => ({ user, payload })) };
}

function query(entities, parameters) {
  if (!parameters.has("limit") || parameters.has("cursor") === parameters.has("filter")) return { status: 400 };
  const { filters, from } = parameters.has("cursor")
    ? JSON.parse(atob(parameters.get("cursor")))
    : { filters: parameters.getAll("filter"), from: 0 };
  const found = entities.filter(({ kind }) => filters.includes(`kind=${kind.toLowerCase()}`));
  const items = found.slice(from, from + 2).map((entity) => pick(entity, parameters.get("fields").split(",")));
  const pageInfo = from + 2 < found.length ? { nextCursor: btoa(JSON.stringify({ filters, from: from + 2 })) } : {};
  return { status: 200, body: { items, totalItems: found.length, pageInfo } };
}

/** Only the fields that were asked for, each a dotted path. */
function pick(entity, fields) {
  const picked = {};
  for (const keys of fields.map((field) => field.split("."))) {
    const value = keys.reduce((object, key) => object?.[key], entity);
    const last = keys.pop();
    if (value !== undefined) keys.reduce((object, key) => (object[key] ??= {}), picked)[last] = value;
  }
  return picked;
}

/** A catalog user with the address of one of the lab's accounts, as the API gives it. */
export const user = (account, ...groups) => ({
  kind: "User",
  metadata: { name: account, namespace: "default" },
  spec: { profile: { email: `${account}@example.com` } },
  relations: groups.map((targetRef) => ({ type: "memberOf", targetRef })),
});
