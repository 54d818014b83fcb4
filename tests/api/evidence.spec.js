// One session's evidence: as Tower serves it, and as cosign and `tower verify` judge it once Tower is gone.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import {
  TAMPERINGS,
  cosignVerify,
  downloadEvidence,
  evidenceFolder,
  lab,
  mc,
  newSigningKey,
  readyPods,
  recordSession,
  run,
  scratchFolder,
  sessionObject,
  sha256,
  signIn,
  startGateway,
  storedVersions,
  tower,
  towerVerify,
  tryMc,
} from "../support/index.js";

const CHECKS = ["Recording hash", "Signature", "Inclusion proof", "Checkpoint"];
const DAY = 24 * 3600 * 1000;

let gateway, owner, session, evidence;

test.beforeAll(async () => {
  gateway = await startGateway();
  owner = await signIn(gateway, "owner");
  const [pod] = await readyPods("dev", "shop-dev");
  const target = { cluster: "dev", namespace: "shop-dev", pod, reason: "Checkout answers 502\nVerified." };
  const { id } = await recordSession(owner, target, "echo $((6 * 7))-é");
  session = await owner.waitForSession(id, ({ recording }) => recording.anchor === "anchored");
  evidence = await downloadEvidence(owner, id);
});

test.afterAll(() => gateway?.stop());

test("the record says who did what, where and why, and names the cast", async () => {
  expect(evidence.cast).toContain("42-é");
  expect(JSON.parse(evidence.record)).toMatchObject({
    format: "tower-record",
    version: 1,
    session: session.id,
    requester: { issuer: lab.oidc.issuer, subject: "owner" },
    reason: session.reason,
    tier: "ground",
    approval: null,
    target: { cluster: "dev", namespace: "shop-dev", pod: session.target.name, images: [{ container: "app" }] },
    debug: { ...session.debug, image: lab.debug_image },
    options: { mode: "copy", hold: true },
    started_at: session.started_at,
    ended_at: session.ended_at,
    end_reason: "ended_by_person",
    recording: { sha256: sha256(evidence.cast), bytes: Buffer.byteLength(evidence.cast), complete: true },
  });
  expect(session.recording.sha256).toBe(sha256(evidence.cast));
});

test("the bucket alone holds the evidence, and its segments chain up to the cast", async () => {
  const read = (file) => mc(["cat", sessionObject("admin", session.id, file)]);
  const [cast, record, bundle] = await Promise.all(["session.cast", "record.json", "record.sigstore.json"].map(read));
  expect(evidence).toMatchObject({ cast, record, bundle });

  const versions = await storedVersions(session.id);
  expect(versions.filter(({ key }) => key === "session.cast")).toHaveLength(1);
  // A put that the store was slow to answer is made again, with the same bytes.
  const keys = [...new Map(versions.map(({ key, etag }) => [`${key} ${etag}`, key])).values()];
  const segments = await Promise.all(keys.filter((key) => key.startsWith("segments/")).map(read));
  let [previous, joined] = [null, ""];
  for (const [index, segment] of segments.entries()) {
    const body = segment.indexOf("\n") + 1;
    const heading = { format: "tower-segment", version: 1, session: session.id, index, previous };
    expect(JSON.parse(segment.slice(0, body))).toEqual(heading);
    [previous, joined] = [sha256(segment), joined + segment.slice(body)];
  }
  expect(joined).toBe(cast);
  expect(JSON.parse(record).recording).toMatchObject({ segments: segments.length, last_segment: previous });
});

test("the lock lasts a year, and nobody can delete a version", async () => {
  const { lock } = (await owner.get(`sessions/${session.id}/proof`)).body;
  expect(lock.mode).toBe("compliance");
  expect(Math.round((Date.parse(lock.until) - Date.parse(session.ended_at)) / DAY)).toBe(365);

  const before = await storedVersions(session.id);
  const version = ["--version-id", JSON.parse(evidence.record).recording.version_id];
  const refusals = [
    [["rm", "--bypass", ...version, sessionObject("admin", session.id, "session.cast")], /WORM protected/],
    [["rm", sessionObject("tower", session.id, "session.cast")], /Access Denied/],
    [["ls", sessionObject("tower", session.id)], /Access Denied/],
  ];
  for (const [args, message] of refusals) {
    const { code, stderr } = await tryMc(args);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(message) });
  }
  expect(await storedVersions(session.id)).toEqual(before);
});

test("a newer version or a delete marker changes nothing that Tower serves", async () => {
  const served = () =>
    Promise.all(["recording", "evidence", "proof"].map((route) => owner.get(`sessions/${session.id}/${route}`))).then(
      (replies) => replies.map(({ status, bytes }) => [status, sha256(bytes)]),
    );
  const before = await served();
  expect(before[0]).toEqual([200, session.recording.sha256]);
  const objects = ["session.cast", "record.json", "record.sigstore.json"].map((file) =>
    sessionObject("admin", session.id, file),
  );

  await Promise.all(objects.map((object) => mc(["pipe", "--part-size", "5MiB", object], "replaced\n")));
  expect(await mc(["cat", objects[0]])).toBe("replaced\n");
  expect(await served()).toEqual(before);

  await mc(["rm", ...objects]);
  expect((await storedVersions(session.id)).filter((version) => version.isDeleteMarker)).toHaveLength(3);
  expect(await served()).toEqual(before);
});

test("a wrong key or log in the config is named before the gateway starts", async () => {
  const faults = [
    [{ signing_key: { file: lab.signer_key } }, "evidence: signing_key: not a P-256 key"],
    [{ retired_keys: [lab.signing_key] }, `evidence: retired_keys: ${lab.signing_key}: not a P-256 public key`],
    [{ log: { trusted_root: lab.signer_key } }, `log.trusted_root: ${lab.signer_key}: the trusted root cannot be read`],
    [{ log: { trusted_root: null } }, "evidence.log: missing field `trusted_root`"],
    [{ log: { url: null } }, "evidence.log: missing field `url`"],
    [{ log: { version: 3 } }, "evidence.log.version: must be 1 or 2"],
  ];
  for (const [evidence, message] of faults) {
    const { configFile } = await startGateway({ evidence }, { start: false });
    const { code, stderr } = await tower(["serve", "--config", configFile]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(message) });
    expect(stderr).not.toContain(readFileSync(lab.signing_key, "utf8").split("\n")[1]);
  }
});

test.describe("with the gateway stopped", () => {
  test.beforeAll(() => gateway.stop());

  test("cosign and sha256sum accept the evidence", async () => {
    expect(await cosignVerify(evidence.folder)).toMatchObject({ code: 0, stderr: "Verified OK\n" });
    const input = `${JSON.parse(evidence.record).recording.sha256}  session.cast\n`;
    expect(await run("sha256sum", ["--check"], { input, cwd: evidence.folder })).toBe("session.cast: OK\n");
  });

  test("tower verify accepts the tar, the folder, and the folder packed again", async () => {
    const repacked = join(scratchFolder(), "again.tar");
    await run("tar", ["-cf", repacked, "-C", evidence.folder, "."]);
    for (const path of [evidence.tar, evidence.folder, repacked]) {
      const result = await towerVerify(path);
      expect(result).toMatchObject({ code: 0, ok: CHECKS });
      // The reason's second line must not pass for the verdict.
      expect(result.stdout).toContain("Reason        Checkout answers 502\\nVerified.\n");
      expect(result.stdout.match(/^Verified\.$/gm)).toHaveLength(1);
    }
  });

  test("the gateway's config gives the keys, and the audit log holds the record's head", async () => {
    const { code, stdout } = await tower(["verify", evidence.tar, "--config", gateway.configFile, "--audit"]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/^ok +Audit log: /m) });
  });

  test("a database that is not there is neither verified nor made", async () => {
    const { configFile, dir } = await startGateway({}, { start: false });
    const { code, stderr } = await tower(["verify", "--config", configFile, "--audit"]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("database: could not connect") });
    expect(existsSync(join(dir, "tower.db"))).toBe(false);
  });

  for (const { name, check, also, apply } of TAMPERINGS) {
    test(`a change to ${name} fails "${check}"`, async () => {
      const changed = apply(evidence);
      const folder = evidenceFolder(changed);
      const failed = also ? [check, also] : [check];
      const [result, cosign] = await Promise.all([towerVerify(folder), cosignVerify(folder)]);
      expect(result).toMatchObject({ code: 1, failed, ok: CHECKS.filter((other) => !failed.includes(other)) });
      expect(result.stdout).toContain(`NOT verified: ${failed.join(", ")}.\n`);
      // What an unsigned record claims is not shown.
      expect(result.stdout.includes("Requested by")).toBe(check !== "Signature");
      const hashMatches = sha256(changed.cast) === JSON.parse(changed.record).recording.sha256;
      expect(cosign.code === 0 && hashMatches).toBe(false);
    });
  }

  test("only the keys that the verifier brings count", async () => {
    expect(await towerVerify(evidence.tar, { key: newSigningKey().public })).toMatchObject({
      code: 1,
      failed: ["Signature"],
    });
    const unpinned = await tower(["verify", evidence.tar, "--key", lab.signer_key, "--allow-unanchored"]);
    expect(unpinned).toMatchObject({ code: 1, stdout: expect.stringContaining("NOT verified: Checkpoint.") });
  });

  test("a key and a trusted root work with a BOM and CRLF", async () => {
    const [key, trustedRoot] = [lab.signer_key, lab.trusted_root].map((file) => {
      const copy = join(scratchFolder(), "from windows");
      writeFileSync(copy, `\ufeff${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}\r\n`);
      return copy;
    });
    expect(await towerVerify(evidence.tar, { key, trustedRoot })).toMatchObject({ code: 0, ok: CHECKS });
  });

  test("input that is not evidence is refused by name", async () => {
    const cut = join(scratchFolder(), "cut.tar");
    writeFileSync(cut, readFileSync(evidence.tar).subarray(0, 3000));
    const partial = evidenceFolder(evidence);
    rmSync(join(partial, "session.cast"));
    const key = ["--key", lab.signer_key];
    const cases = [
      [[cut, ...key], "cut.tar: the tar file is cut short"],
      [[join(evidence.folder, "record.json"), ...key], "record.json: this is not a tar file"],
      [[partial, ...key], "session.cast: No such file"],
      [[evidence.tar], "give Tower's public key with --key"],
      [[evidence.tar, "--key", lab.trusted_root], "not a P-256 public key"],
      [[evidence.tar, ...key, "--trusted-root", lab.signer_key], "the trusted root cannot be read"],
    ];
    for (const [args, message] of cases) {
      expect(await tower(["verify", ...args])).toEqual({
        code: 1,
        stdout: "",
        stderr: expect.stringContaining(message),
      });
    }
  });
});
