import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "@playwright/test";
import WebSocket from "ws";
import { kubectl, lab, makeApp, openTerminal, signIn, sqlite, startGateway, until } from "../support/index.js";

const KIB = 1024;

/** @type {import("../support/index.js").Gateway} */
let gateway;
/** @type {Awaited<ReturnType<typeof makeApp>>} */
let app;
/** @type {import("../support/index.js").Client} */
let owner;

test.beforeAll(async () => {
  [gateway, app] = await Promise.all([startGateway({ times: { checkpoint: 1 } }), makeApp()]);
  owner = await signIn(gateway, "owner");
});

test.afterAll(() => Promise.all([gateway.stop(), app.remove()]));

async function openSession() {
  const { id } = await owner.createSession({ ...app.target, hold: true });
  const terminal = await openTerminal(owner, id);
  await terminal.waitForPrompt();
  return { id, terminal };
}

/**
 * kubectl's arguments for a session's container. kubectl needs the pod's status, which comes later than the prompt.
 * @param {string} id
 */
async function debugContainer(id) {
  const { debug } = await owner.session(id);
  await kubectl("dev", [
    "wait",
    "--for=jsonpath={.status.phase}=Running",
    "--timeout=90s",
    "-n",
    app.namespace,
    `pod/${debug.pod}`,
  ]);
  return ["-n", app.namespace, debug.pod, "-c", debug.container];
}

/**
 * How the gateway answers a handshake.
 * @param {string} id
 * @param {string[]} protocols
 * @param {Record<string, string>} [headers]
 * @returns {Promise<{status?: number, detail?: string}>}
 */
function handshake(id, protocols, headers = {}) {
  const url = `${gateway.url.replace(/^http/, "ws")}/api/v1/sessions/${id}/terminal`;
  const socket = new WebSocket(url, protocols, { headers });
  return new Promise((resolve, reject) => {
    socket.on("error", reject);
    socket.on("open", () => {
      socket.close();
      resolve({ status: 101 });
    });
    socket.on("unexpected-response", async (_, response) =>
      resolve({ status: response.statusCode, detail: JSON.parse(await text(response)).detail }),
    );
  });
}

test("the recording has every byte, and the pod's log has none", async () => {
  const { id, terminal } = await openSession();
  const marker = `marker-${randomBytes(8).toString("hex")}`;
  expect(await terminal.run(`echo ${marker} žluť 日本語 🗼`)).toBe(`${marker} žluť 日本語 🗼`);
  expect(await terminal.run(String.raw`printf '\342\202'; sleep 0.1; printf '\254\n'`)).toBe("€");
  await terminal.run(String.raw`printf 'a\377b\n'`);
  terminal.resize(200, 50);
  expect(await terminal.run("stty size")).toBe("50 200");

  const log = await kubectl("dev", ["logs", ...(await debugContainer(id))]);
  const lines = log.trimEnd().split("\n");
  expect(lines.filter((line) => !/^T1 [OD][\w+/]+$/.test(line))).toEqual([]);
  const decoded = Buffer.concat(lines.map((line) => Buffer.from(line.slice(4), "base64")));
  expect(decoded.length).toBeGreaterThan(terminal.bytes);
  expect([log.includes(marker), decoded.includes(marker)]).toEqual([false, false]);

  terminal.type("exit 3\r");
  const ended = { type: "ended", reason: "shell_exited", detail: "The shell exited with status 3." };
  expect(await terminal.waitForMessage("ended")).toEqual(ended);
  expect((await terminal.closed).code).toBe(1000);
  expect((await owner.post(`sessions/${id}/ticket`)).status).toBe(409);
  expect(await owner.settled(id)).toMatchObject({ end_reason: "shell_exited", recording: { complete: true } });

  const { events, output } = await owner.recording(id);
  /** @type {(wanted: string) => string[]} */
  const dataOf = (wanted) => events.filter(([, code]) => code === wanted).map(([, , data]) => data);
  expect(output).toBe(terminal.output);
  expect(dataOf("i")[0], "nobody pressed Enter for the prompt").toMatch(/^echo /);
  expect(dataOf("r")).toEqual(["120x30", "200x50"]);
  expect(dataOf("b").map((data) => Buffer.from(data.slice(2), "base64").includes("a\xffb", 0, "latin1"))).toEqual([
    true,
  ]);
});

test.describe("in one session", () => {
  /** @type {string} */
  let id;
  test.beforeAll(async () => ({ id } = await openSession()));
  test.afterAll(() => owner.end(id));

  test("a ticket works once, within 30 seconds, for one person and one session", async () => {
    const teammate = await signIn(gateway, "teammate");
    const refused = await teammate.post(`sessions/${id}/ticket`);
    expect([refused.status, refused.body.detail]).toEqual([403, expect.stringContaining("Only the requester")]);

    const protocols = ["tower.v1", `ticket.${(await owner.act(id, "ticket")).ticket}`];
    const invalid = { status: 401, detail: "The ticket has been used, has expired or is not for this session." };
    expect(await handshake(id, ["tower.v1"], { cookie: owner.cookie })).toMatchObject({ status: 401 });
    expect(await handshake(id, ["tower.v1", "ticket.guess"], { cookie: owner.cookie })).toEqual(invalid);
    expect(await handshake("another", protocols)).toEqual(invalid);
    expect(await handshake(id, protocols.slice(1))).toMatchObject({ status: 400 });
    expect(await handshake(id, protocols, { origin: "https://example.com" })).toMatchObject({ status: 403 });
    expect(await handshake(id, protocols, { cookie: teammate.cookie })).toEqual({
      status: 403,
      detail: "The ticket is someone else's.",
    });

    const late = ["tower.v1", `ticket.${(await owner.act(id, "ticket")).ticket}`];
    const hash = createHash("sha256").update(late[1].slice("ticket.".length)).digest("hex");
    const age = `UPDATE tickets SET expires_at = expires_at - 30000 WHERE token_sha256 = '${hash}'`;
    await sqlite(gateway, age);
    expect(await handshake(id, late)).toEqual(invalid);

    const race = await Promise.all(Array.from({ length: 8 }, () => handshake(id, protocols)));
    expect(race.map(({ status }) => status).sort()).toEqual([101, ...Array(7).fill(401)]);
  });

  test("a frame that breaks a rule closes the socket with the reason, and the shell goes on", async () => {
    /** @type {[string | Buffer, string][]} */
    const cases = [
      [Buffer.alloc(64 * KIB + 1, "x"), "A frame may hold 64 KiB at most."],
      ['{"type":"resize","cols":0,"rows":24}', "cols and rows must be 1 to 1000."],
      ['{"type":"resize","cols":80,"rows":70000}', "70000"],
      ['{"type":"exec"}', "unknown variant `exec`"],
      ["ls", "must be a resize or an ack"],
    ];
    for (const [frame, reason] of cases) {
      const terminal = await openTerminal(owner, id);
      terminal.socket.send(frame);
      expect((await terminal.waitForMessage("refused")).message).toContain(reason);
      expect((await terminal.closed).code).toBe(1008);
    }
    expect(await (await openTerminal(owner, id)).run("stty size")).toBe("30 120");
  });

  test("a reload shows the screen as it stood, with what was printed meanwhile", async () => {
    const first = await openTerminal(owner, id);
    await first.run("kept=yes; mkfifo /tmp/go; (read x < /tmp/go; sleep 0.3; echo while-$kept-away) & true");
    first.type("echo > /tmp/go\r");
    await first.waitFor("echo > /tmp/go\r\n");
    await first.close();

    const second = await openTerminal(owner, id);
    await second.waitFor("while-yes-away");
    expect(second.output.startsWith(first.output)).toBe(true);

    const third = await openTerminal(owner, id);
    await second.waitForMessage("replaced");
    expect((await third.waitForMessage("restore")).bytes).toBeGreaterThanOrEqual(first.bytes);
    await third.close();
  });

  test("a large paste arrives whole", async () => {
    const terminal = await openTerminal(owner, id);
    const paste = Buffer.from(`${randomBytes(400).toString("base64")} 日本語\n`.repeat(2000));
    const from = (await terminal.waitForPrompt()).length;
    terminal.type("stty -echo; echo re''ady; sleep 0.5; sha256sum; stty echo\r");
    await terminal.waitFor("ready\r\n", { from });
    for (let at = 0; at < paste.length; at += 64 * KIB) terminal.type(paste.subarray(at, at + 64 * KIB));
    terminal.type("\x04");
    await terminal.waitFor(/[0-9a-f]{64} +-\r\n.*\$ /s, { from });
    expect(terminal.output).toContain(createHash("sha256").update(paste).digest("hex"));
  });

  test("someone else who attaches can neither read, type nor end it", async () => {
    const terminal = await openTerminal(owner, id);
    const target = await debugContainer(id);
    const overheard = await kubectl("dev", ["logs", "--tail=20", ...target]);
    const flags = ["--kubeconfig", lab.clusters.dev.kubeconfig, "--cache-dir", gateway.dir];
    const stranger = spawn(join(lab.bin, "kubectl"), [...flags, "attach", "--stdin", "--quiet", ...target]);
    let seen = "";
    stranger.stdout.on("data", (data) => (seen += data));
    // It may be killed with input still on its way.
    stranger.stdin.on("error", () => {});
    stranger.stdin.write("\nT1 K\n");
    await until("the stranger to get an offer", () => seen.includes("T1 O"));

    const forged = ["A", "D"].map((kind) => `T1 ${kind}${randomBytes(48).toString("base64")}\n`).join("");
    stranger.stdin.write(`touch /tmp/stranger\rexit\r\n\x03\x04${overheard}${forged}`);
    stranger.stdin.write(randomBytes(256 * KIB));
    expect(await terminal.run("echo private-$((6 * 7))")).toBe("private-42");
    const heard = seen.length;
    stranger.stdin.write("\nT1 K\nunfinished");
    await until("the supervisor to have read it all", () => seen.includes("T1 O", heard));
    stranger.kill();
    await once(stranger, "close");

    expect(await terminal.run("test -e /tmp/stranger; echo $?")).toBe("1");
    expect(seen).not.toContain("private-42");
  });
});

test("a slow browser pauses the shell, loses nothing, and its Ctrl-C waits for no output", async () => {
  const { id, terminal } = await openSession();
  const admin = await signIn(gateway, "admin");
  const checkpoint = () => terminal.messages.findLast(({ type }) => type === "status").checkpoint;
  /** Waits until all is stored, by a later checkpoint than `earlier`, and gives that one's time. */
  const storedAfter = (earlier, what) =>
    until(what, () => !checkpoint().pending && checkpoint().stored_at !== earlier && checkpoint().stored_at);
  const promptStored = await storedAfter(null, "the prompt to be recorded");
  const before = terminal.bytes;
  terminal.acknowledges = false;
  terminal.type("yes\r");
  await until("the window to fill", () => terminal.bytes >= before + 250 * KIB);
  const outputStored = await storedAfter(promptStored, "the output to stop");
  expect(terminal.bytes - before).toBeLessThanOrEqual(256 * KIB);

  terminal.type("\x03");
  await storedAfter(outputStored, "the key to be recorded");
  terminal.acknowledges = true;
  terminal.ack();
  await terminal.waitFor("$ ", { from: before });
  expect(terminal.bytes - before).toBeLessThan(400 * KIB);

  // Ended by someone else, just after some output.
  await terminal.run("seq 100000");
  await admin.end(id);
  expect(await terminal.waitForMessage("ended")).toMatchObject({ reason: "ended_by_person" });
  const { output } = await owner.recording(id);
  expect(output === terminal.output && output.includes("\r\n99999\r\n100000\r\n")).toBe(true);
});

test("an admin watches, cannot type, is named to the requester, and never slows the session", async () => {
  const { id, terminal } = await openSession();
  const [admin, teammate] = await Promise.all([signIn(gateway, "admin"), signIn(gateway, "teammate")]);
  const refused = await teammate.post(`sessions/${id}/watch`);
  expect([refused.status, refused.body.detail]).toEqual([
    403,
    "Only this session's approver and admins can watch it, and owners whom the requester invites.",
  ]);

  const typist = await openTerminal(admin, id, { watch: true, cols: 20, rows: 5 });
  typist.type("touch /tmp/watcher\r");
  expect(await typist.waitForMessage("refused")).toMatchObject({ message: "A watcher cannot type." });
  expect(await terminal.run("stty size; ls /tmp")).toBe("30 120");

  const watcher = await openTerminal(admin, id, { watch: true, ack: false });
  expect(await watcher.waitForMessage("restore")).toMatchObject({ cols: 120, rows: 30 });
  await watcher.waitFor("30 120");
  const { name } = (await admin.get("me")).body.actor.person;
  await terminal.waitForMessage(({ watchers }) => watchers?.includes(name));

  await terminal.run("yes $(seq -s, 100) | head -c 3000000; echo; echo la''test");
  expect(watcher.bytes).toBeLessThan(1100 * KIB);
  await until("the watcher to catch up", () => (watcher.ack(), watcher.output.includes("latest")));
  expect(watcher.messages.filter(({ type }) => type === "restore")).toHaveLength(2);

  await admin.end(id);
  expect(await watcher.waitForMessage("ended")).toMatchObject({ reason: "ended_by_person" });
  expect((await admin.get(`sessions/${id}/timeline`)).text).toContain("watched the session live");
});
