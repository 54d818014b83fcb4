// A gateway with everyone signed in, and sessions that are quick to make because no shell starts.
import { expect } from "@playwright/test";
import {
  postgresDatabase,
  psql,
  readyPods,
  signIn,
  sqlite,
  startGateway,
  uniqueName,
  until,
} from "../../support/index.js";

export const DATABASES = ["SQLite", "PostgreSQL"];
export const ACCOUNTS = ["owner", "teammate", "admin", "reviewer", "auditor", "outsider"];
export const HOSTILE = `=HYPERLINK("http://example.com") <script>alert(1)</script> <!channel> <@U1> *bold* &amp; é\n@SUM(1);-2`;

export async function openStage(database, overrides = {}, accounts = ACCOUNTS) {
  const url = database === "PostgreSQL" ? await postgresDatabase() : undefined;
  const [gateway, [pod]] = await Promise.all([
    startGateway({ database: url, limits: { requests_per_second: 10_000 }, ...overrides }),
    readyPods("prod", "shop-prod"),
  ]);
  const clients = await Promise.all(accounts.map((account) => signIn(gateway, account)));
  // Neither the list of apps nor broken glass waits long for a cluster that has not been read yet.
  await until("the gateway to know shop-prod", async () => (await clients[0].get("apps")).text.includes('"shop-prod"'));
  const target = { cluster: "prod", namespace: "shop-prod", pod };
  const stage = {
    gateway,
    target,
    ...Object.fromEntries(clients.map((client) => [client.account, client])),

    /** Runs SQL behind the gateway's back. */
    sql: (sql) => (url ? psql(url, sql) : sqlite(gateway, sql)),

    /** A request on Flight, which waits for approval. */
    request: (client, fields) => client.createSession({ ...target, ...fields }),

    /** Breaks the glass on a pod that does not exist, and gives the session, which has failed to start. */
    async breakGlass(fields, client = stage.admin) {
      const pod = uniqueName("gone-");
      const reply = await client.tryCreateSession({ ...target, pod, glass_broken: true, ...fields });
      expect(reply.status, reply.text).toBe(404);
      const { sessions } = await read(client, "sessions?glass_broken=true");
      return sessions.find(({ target }) => target.name === pod);
    },

    /** For each account that has any, the kinds of its notices about a session, oldest first. */
    async told(id) {
      const kinds = async (client) => [client.account, (await notices(client, id)).map(({ kind }) => kind)];
      return Object.fromEntries((await Promise.all(clients.map(kinds))).filter(([, some]) => some.length > 0));
    },

    /** Waits until every notice has been taken or given up, after which no channel gets more. */
    drained: () => until("an empty outbox", async () => (await stage.sql("SELECT COUNT(*) FROM outbox")) === "0"),
  };
  return stage;
}

/** The body of a GET that has to succeed. */
export async function read(client, path) {
  const reply = await client.get(path);
  expect(reply.status, `${path}: ${reply.text}`).toBe(200);
  return reply.body;
}

export const notices = async (client, id) =>
  (await read(client, "inbox")).items.filter(({ session }) => session === id).reverse();

export const actions = async (client, id) =>
  (await read(client, `sessions/${id}/timeline`)).entries.map(({ action }) => action);

export const finding = async (client, area, check) =>
  (await read(client, "health")).findings.find((one) => one.area === area && one.check === check);

export function expectProblem(reply, status, detail) {
  expect({ status: reply.status, detail: reply.body?.detail }).toEqual({
    status,
    detail: expect.stringContaining(detail),
  });
}
