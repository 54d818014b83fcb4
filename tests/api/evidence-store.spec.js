// What becomes of a recording when its store is away, or is not what it should be.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { expect, test } from "@playwright/test";
import {
  downloadEvidence,
  kubeGet,
  lab,
  leftovers,
  makeApp,
  mc,
  openTerminal,
  postgresDatabase,
  psql,
  readyPods,
  sessionObject,
  sha256,
  signIn,
  startGateway,
  storedVersions,
  tcpProxy,
  towerVerify,
  uniqueName,
  until,
} from "../support/index.js";

const MIB = 1024 * 1024;
const UNRECORDABLE = /^Nothing starts unless it can be recorded, and the recording bucket /;

let app, gateway, owner, store;

test.beforeAll(async () => {
  app = await makeApp();
});
test.afterAll(() => app?.remove());
test.afterEach(async () => {
  await gateway?.stop();
  store?.close();
});

async function start(overrides, options) {
  gateway = await startGateway(overrides, options);
  owner = await signIn(gateway, "owner");
}

async function shell() {
  const { id } = await owner.createSession({ ...app.target, hold: true });
  await owner.waitForSession(id, "active");
  return { id, terminal: await openTerminal(owner, id) };
}

/** The app's grants and pods, with every container that a pod has ever been given. */
async function clusterState() {
  const items = await until("an earlier test's copy to be gone", async () => {
    const { items } = await kubeGet(app.cluster, ["rolebindings,pods", "-n", app.namespace]);
    return items.every(({ metadata }) => !metadata.deletionTimestamp) && items;
  });
  return items.map(({ kind, metadata, spec }) => [kind, metadata.uid, metadata.annotations, spec]);
}

/** Passes requests on to the lab's store, and keeps the headers of each put. */
async function watchedStore() {
  const puts = [];
  const server = createServer({ keepAliveTimeout: 0 }, (near, reply) => {
    const { method, url, headers } = near;
    if (method === "PUT") puts.push({ path: decodeURIComponent(url.split("?")[0]), headers });
    const far = request(lab.store.endpoint + url, { method, headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
    );
    near.pipe(far).on("error", () => reply.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = await tcpProxy(`http://127.0.0.1:${server.address().port}`);
  return { ...proxy, puts, close: () => [proxy, server].forEach((part) => part.close()) };
}

for (const name of ["SQLite", "PostgreSQL"]) {
  const database = async () => (name === "PostgreSQL" ? postgresDatabase() : undefined);

  test(`on ${name}, a start without the store answers 503 and leaves the cluster untouched`, async () => {
    store = await tcpProxy(lab.store.endpoint);
    store.cut();
    await start({ database: await database(), store: { endpoint: store.url } });
    const before = await clusterState();
    const refusal = { status: 503, body: { detail: expect.stringMatching(UNRECORDABLE) } };
    for (const mode of ["copy", "live"]) {
      expect(await owner.tryCreateSession({ ...app.target, mode })).toMatchObject(refusal);
    }
    expect(await clusterState()).toEqual(before);

    const [pod] = await readyPods("prod", "shop-prod");
    const session = await owner.createSession({ cluster: "prod", namespace: "shop-prod", pod });
    await (await signIn(gateway, "teammate")).act(session.id, "approve");
    expect(await owner.post(`sessions/${session.id}/start`)).toMatchObject(refusal);
    expect(await owner.session(session.id)).toMatchObject({ state: "approved", started_at: null });
    expect(await leftovers(session)).toEqual([]);
    await owner.act(session.id, "end");
    expect(await owner.get(`sessions/${session.id}/recording`)).toMatchObject({
      status: 409,
      body: { detail: "This session never started, so it has no recording." },
    });
  });

  test(`on ${name}, a recording outlasts a store that is away at the end, and a crash after that`, async () => {
    store = await watchedStore();
    await start({ database: await database(), store: { endpoint: store.url }, times: { checkpoint: 1 } });
    const { id, terminal } = await shell();
    expect(await owner.get(`sessions/${id}/recording`)).toMatchObject({
      status: 409,
      body: { detail: "This session has no sealed recording yet." },
    });
    await terminal.run("echo before-$((1 + 1))");
    await until("a checkpoint", () => store.puts.length > 1);

    store.cut();
    await terminal.run("printf 'after-%s\\0\\377\\n' 3");
    await owner.act(id, "end");
    const waiting = await owner.waitForSession(id, ({ cleanup, recording }) => cleanup.done && recording.problem);
    expect(waiting.recording).toMatchObject({ sha256: null, problem: expect.stringContaining("is unreachable") });
    expect(await leftovers(waiting)).toEqual([]);
    expect(await owner.get(`sessions/${id}/proof`)).toMatchObject({
      status: 409,
      body: { detail: "This session has no sealed recording yet." },
    });
    await gateway.kill();

    // Whoever can write to the bucket can also bury a segment under a delete marker.
    const [{ key: header }] = await storedVersions(id);
    await mc(["rm", sessionObject("admin", id, header)]);
    store.restore();
    await gateway.start();
    const { recording } = await owner.waitForSession(id, ({ recording }) => recording.anchor === "anchored");
    expect(recording).toMatchObject({ complete: true, problem: null });
    const { output } = await owner.recording(id);
    expect(output.match(/before-2|after-3.{2}/g)).toEqual(["before-2", "after-3\0\ufffd"]);
    const evidence = await downloadEvidence(owner, id);
    expect(await towerVerify(evidence.tar)).toMatchObject({ code: 0 });

    // AWS refuses a put to a locked bucket that has no checksum. MinIO does not, so look at each.
    const segments = new Set(store.puts.map(({ path }) => path).filter((path) => path.includes("/segments/")));
    expect(segments.size).toBeGreaterThanOrEqual(JSON.parse(evidence.record).recording.segments);
    expect(store.puts.filter(({ headers }) => !headers["x-amz-checksum-sha256"])).toEqual([]);

    store.cut();
    expect(await owner.get(`sessions/${id}/recording`)).toMatchObject({
      status: 503,
      body: { detail: expect.stringContaining("the recording bucket is unreachable") },
    });
    expect((await owner.get(`sessions/${id}/proof`)).body).toMatchObject({
      record: evidence.record,
      lock: { mode: "unknown" },
    });
  });
}

test("a recording whose chain was changed is not signed", async () => {
  store = await tcpProxy(lab.store.endpoint);
  const database = await postgresDatabase();
  await start({ database, store: { endpoint: store.url } });
  const { id, terminal } = await shell();
  // First, so that no checkpoint can keep the output out of the spool.
  store.cut();
  await terminal.run("echo seen");
  await owner.act(id, "end");
  const problemIs = (text) => owner.waitForSession(id, ({ recording }) => recording.problem?.includes(text));
  await problemIs("is unreachable");
  const [{ key, versionId }] = await storedVersions(id);
  const useHeader = (version) => psql(database, `UPDATE segments SET version_id = '${version}' WHERE ordinal = 0`);
  const changeSpool = (from, to) =>
    psql(database, `UPDATE segments SET spooled = replace(spooled, '${from}', '${to}')`);

  const object = sessionObject("admin", id, key);
  await mc(["pipe", "--part-size", "5MiB", object], (await mc(["cat", object])).replace('"width":80', '"width":81'));
  await useHeader((await storedVersions(id))[0].versionId);
  await changeSpool('"o"', '"x"');
  store.restore();
  expect((await problemIs("segment 0: it is not what Tower wrote")).recording.sha256).toBeNull();
  await useHeader(versionId);
  expect((await problemIs("the spool no longer holds it")).recording.sha256).toBeNull();
  await changeSpool('"x"', '"o"');
  await owner.settled(id);
  expect((await owner.recording(id)).output).toContain("seen");
});

test("a wrong key, a missing bucket and a bucket without versions each stop a start", async () => {
  const bucket = uniqueName("unversioned-");
  const admin = { access_key: lab.store.admin_access_key, secret_key: lab.store.admin_secret_key };
  const before = await clusterState();
  const refused = async (cause) => {
    const { status, body } = await owner.tryCreateSession(app.target);
    expect({ status, detail: body.detail }).toEqual({ status: 503, detail: expect.stringContaining(cause) });
  };

  await start({ store: { secret_key: "not the secret" } });
  await refused("HTTP 403 SignatureDoesNotMatch");
  await gateway.restart({ store: { ...admin, bucket } });
  await refused("HTTP 404 NoSuchBucket");
  await mc(["mb", `admin/${bucket}`]);
  try {
    await refused("keeps no versions");
  } finally {
    await mc(["rb", "--force", `admin/${bucket}`]);
  }
  expect(await clusterState()).toEqual(before);
});

test("a large recording is sealed and served in little memory, under a prefix and with the SDK's credentials", async () => {
  const size = 60 * MIB;
  store = await tcpProxy(lab.store.endpoint);
  const credentials = { access_key: null, secret_key: null, default_credentials: true };
  const env = {
    AWS_ACCESS_KEY_ID: lab.store.access_key,
    AWS_SECRET_ACCESS_KEY: lab.store.secret_key,
    AWS_EC2_METADATA_DISABLED: "true",
  };
  await start({ store: { endpoint: store.url, prefix: "/a b/", ...credentials }, times: { checkpoint: 1 } }, { env });
  const { id, terminal } = await shell();
  await terminal.waitForPrompt();
  // A cast takes six bytes for each NUL, so this fills it at little cost.
  terminal.type(`head -c ${size / 6} /dev/zero\r`);
  const folder = `admin/${lab.store.bucket}/a b/sessions/${id}/`;
  await until("the output", () => terminal.bytes > size / 6);
  await until("its checkpoints", async () => JSON.parse(await mc(["du", "--json", folder])).size > size);

  // A new process does the seal, so that its peak owes nothing to the stream.
  store.cut();
  await owner.act(id, "end");
  await owner.waitForSession(id, ({ cleanup, recording }) => cleanup.done && recording.problem);
  await gateway.restart();
  await owner.session(id);
  const peak = () => 1024 * Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${gateway.pid}/status`, "utf8"))[1]);
  const before = peak();
  store.restore();
  const { recording } = await owner.settled(id);
  const { bytes } = await owner.get(`sessions/${id}/recording`);
  expect(bytes.length).toBeGreaterThan(size);
  expect(sha256(bytes)).toBe(recording.sha256);
  expect(peak() - before).toBeLessThan(size * 0.75);
  await mc(["stat", `${folder}session.cast`]);
});
