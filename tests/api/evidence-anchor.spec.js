// One record meets every trouble that a log can give, and is anchored in the end.
import { readFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { startStandInLog } from "../lab/stand-in-log.js";
import {
  cosignVerify,
  downloadEvidence,
  lab,
  newSigningKey,
  postgresDatabase,
  psql,
  readyPods,
  recordSession,
  scratchFolder,
  sha256,
  signIn,
  startGateway,
  tcpProxy,
  towerVerify,
  until,
} from "../support/index.js";

for (const [version, database] of [
  [1, "SQLite"],
  [2, "PostgreSQL"],
]) {
  test.describe.serial(`Rekor v${version} (a stand-in) on ${database}`, () => {
    const [oldKey, newKey] = [newSigningKey(), newSigningKey()];
    let log, toLog, gateway, owner, target, id, record;

    const anchorIs = (anchor, problem) =>
      owner.waitForSession(id, ({ recording }) => recording.anchor === anchor && problem.test(recording.problem));
    const audited = async (action) =>
      (await owner.get(`sessions/${id}/timeline`)).body.entries.filter((entry) => entry.action === action);
    const pins = (key) => ({ key: key.public, trustedRoot: log.trustedRoot });
    const pinned = () => ({ url: toLog.url, version, trusted_root: log.trustedRoot });

    test.beforeAll(async () => {
      log = await startStandInLog({ dir: scratchFolder() });
      toLog = await tcpProxy(log.url.replace("localhost", "127.0.0.1"));
      gateway = await startGateway({
        database: database === "PostgreSQL" ? await postgresDatabase() : undefined,
        evidence: { signing_key: { file: oldKey.secret }, log: null },
      });
      owner = await signIn(gateway, "owner");
      target = { cluster: "dev", namespace: "shop-dev", pod: (await readyPods("dev", "shop-dev"))[0] };
    });

    test.afterAll(async () => {
      await gateway?.stop();
      toLog?.close();
      await log?.close();
    });

    test("without a log the record is signed, and verifies only as unanchored", async () => {
      const session = await recordSession(owner, target, "true");
      id = session.id;
      expect(session.recording).toMatchObject({ complete: true, anchor: null, problem: null });
      const evidence = await downloadEvidence(owner, id);
      record = evidence.record;

      const results = { ok: ["Recording hash", "Signature"], missing: ["Inclusion proof", "Checkpoint"] };
      expect(await towerVerify(evidence.tar, pins(oldKey))).toMatchObject({ code: 1, ...results });
      const excused = await towerVerify(evidence.tar, pins(oldKey), ["--allow-unanchored"]);
      expect(excused).toMatchObject({ code: 0, ...results });
      expect(excused.stdout).toMatch(/^Verified, but not anchored\.$/m);
      expect(await towerVerify(evidence.tar, pins(newKey), ["--allow-unanchored"])).toMatchObject({ code: 1 });
      expect(await cosignVerify(evidence.folder, pins(oldKey), ["--insecure-ignore-tlog"])).toMatchObject({ code: 0 });
    });

    test("a log that is down or overloaded leaves the anchor pending, and delays nothing else", async () => {
      toLog.cut();
      await gateway.restart({ evidence: { log: pinned() } });
      await anchorIs("pending", /^The record is not anchored: the log /);
      log.setFaults({ status: 503 });
      toLog.restore();
      await anchorIs("pending", /the log is unavailable: .*503/);
      expect((await downloadEvidence(owner, id)).record).toBe(record);
      expect(await audited("evidence.anchor_failed")).toEqual([]);
    });

    test("a log that refuses fails the anchor", async () => {
      await gateway.stop();
      log.setFaults({ status: 400 });
      await gateway.start();
      await anchorIs("failed", /the log refused the entry: .*400/);
      expect(await audited("evidence.anchor_failed")).toMatchObject([{ severity: "warning" }]);
    });

    test("after a rotation that forgot the old key, nothing is sent to the log", async () => {
      log.setFaults({});
      await gateway.restart({ evidence: { signing_key: { file: newKey.secret } } });
      await anchorIs("failed", /evidence\.retired_keys/);
      expect(log.digests()).toEqual([]);
    });

    test("a lost reply and a crash later, the record is anchored", async () => {
      log.setFaults({ loseReplies: 1 });
      await gateway.restart({ evidence: { retired_keys: [oldKey.public] } });
      await anchorIs("pending", /the log /);
      await gateway.kill();
      expect(log.digests()).toEqual([sha256(record)]);
      await gateway.start();
      await anchorIs("anchored", /^null$/);
      expect(await audited("evidence.anchored")).toHaveLength(1);
      expect(await audited("evidence.anchor_failed")).toHaveLength(1);

      // v1 gives the entry again. v2 cannot, so the current key signs the same record once more.
      const [entries, key] = version === 1 ? [1, oldKey] : [2, newKey];
      expect(log.digests()).toEqual(Array(entries).fill(sha256(record)));
      const evidence = await downloadEvidence(owner, id);
      expect(evidence.record).toBe(record);
      expect(await cosignVerify(evidence.folder, pins(key))).toMatchObject({ code: 0, stderr: "Verified OK\n" });
      const both = ["--key", oldKey.public];
      expect(await towerVerify(evidence.tar, pins(newKey), both)).toMatchObject({ code: 0, failed: [], missing: [] });
    });

    test("the browser is given both keys, the current one first", async () => {
      const text = (file) => readFileSync(file, "utf8");
      expect((await owner.get("trust")).body).toEqual({
        signer_keys: [text(newKey.public), text(oldKey.public)],
        trusted_root: text(log.trustedRoot),
      });
    });

    test("a reply that the pinned key did not sign is not kept", async () => {
      await gateway.restart({ evidence: { log: { trusted_root: lab.trusted_root } } });
      ({ id } = await recordSession(owner, target, "true"));
      await anchorIs("failed", /a log that the trusted root does not list/);
      expect(JSON.parse((await downloadEvidence(owner, id)).bundle).verificationMaterial.tlogEntries).toBeUndefined();

      await gateway.restart({ evidence: { log: pinned() } });
      await anchorIs("anchored", /^null$/);
      const { folder } = await downloadEvidence(owner, id);
      expect(await cosignVerify(folder, pins(newKey))).toMatchObject({ code: 0 });
    });

    if (database === "PostgreSQL") {
      test("another replica takes over from one that died while it waited for the log", async () => {
        toLog.stall();
        ({ id } = await recordSession(owner, target, "true"));
        const claimed = `SELECT 1 FROM evidence WHERE session_id = '${id}' AND anchor_replica IS NOT NULL`;
        await until("an attempt to anchor", () => psql(gateway.config.database, claimed));
        await gateway.kill();
        await gateway.restart({ evidence: { log: { url: log.url } } });
        await anchorIs("anchored", /^null$/);
        const digest = sha256((await downloadEvidence(owner, id)).record);
        expect(log.digests().filter((logged) => logged === digest)).toHaveLength(1);
      });
    }
  });
}
