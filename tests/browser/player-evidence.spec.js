// A real session's record in the browser: it plays, it is checked, and a change on the way is named.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import {
  TAMPERINGS,
  downloadEvidence,
  evidenceFolder,
  lab,
  openTerminal,
  readyPods,
  recordSession,
  run,
  scratchFolder,
  sha256,
  signIn,
  signInPage,
  startGateway,
  tower,
} from "../support/index.js";
import { cast, checks, choose, drawn, indexed, listed, press, screen, standing, traced } from "./player/steps.js";
import { audit } from "./screens/audit.js";
import { pressInRussian } from "./screens/steps.js";

const OFFLINE = ["Recording hash", "Signature", "Inclusion proof", "Checkpoint"];
const REASON = "Checkout answers <b>502</b>";
const LONG = `echo ${"long ".repeat(40)}line`;

let gateway, owner, page, id, sensitive, evidence;

/** Uses the shell's history and completion, which leave no trace of the command in the keystrokes. */
async function recordTyping(target) {
  const { id } = await owner.createSession({ ...target, hold: true, reason: REASON });
  await owner.waitForSession(id, "active");
  const terminal = await openTerminal(owner, id, { cols: 100, rows: 28 });
  await terminal.waitForPrompt();
  for (const keys of ["echo $((6 * 7))\r", "\x1b[A\r", "ls /etc/passw\t\r", `${LONG}\r`, "clear\r", "echo bye\r"]) {
    const from = terminal.output.length;
    terminal.type(keys);
    await terminal.waitFor(/\n[^]*\$ /, { from });
  }
  return owner.end(id);
}

test.beforeAll(async ({ browser }) => {
  gateway = await startGateway();
  owner = await signIn(gateway, "owner");
  const [pod] = await readyPods("dev", "shop-dev");
  const target = { cluster: "dev", namespace: "shop-dev", pod };
  [{ id }, sensitive, page] = await Promise.all([
    recordTyping(target),
    recordSession(owner, { ...target, volume_access: true }, "echo hush"),
    signInPage(browser, gateway, "owner"),
  ]);
  for (const one of [id, sensitive.id])
    await owner.waitForSession(one, ({ recording }) => recording.anchor === "anchored");
  evidence = await downloadEvidence(owner, id);
});

test.afterEach(() => page.unrouteAll({ behavior: "ignoreErrors" }));

test.afterAll(() => Promise.all([page?.close(), gateway?.stop()]));

const signedRecord = () => page.getByRole("group", { name: "The signed record" });

/** Changes a JSON answer of the gateway on its way to the page. */
const change = (path, changed) =>
  page.route(`**/api/v1/${path}`, async (route) =>
    route.fulfill({ json: changed(await (await route.fetch()).json()) }),
  );

async function openRecordWith({ cast, record, bundle }) {
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await page.route("**/recording", (route) => route.fulfill({ body: cast }));
  await change(`sessions/${id}/proof`, (proof) => ({ ...proof, record, bundle }));
  await page.goto(`/sessions/${id}`);
}

async function expectFailed(names) {
  await expect(checks(page, "checking")).toHaveCount(0);
  await expect(checks(page, "failed")).toHaveText(names);
  await expect(checks(page, "failed").first()).toBeVisible();
  await expect(page.getByRole("alert")).toContainText(`Failed: ${names.join(", ")}.`);
  await expect(standing(page)).toHaveText("Failed its checks");
}

test("the record plays by itself, passes each check, and outlines the commands as they ran", async () => {
  // Who and why must come from the signed record, whatever the gateway's database says.
  await change(`sessions/${id}`, (session) => ({ ...session, reason: "Something else" }));
  await page.goto(`/sessions/${id}`);
  await expect(screen(page)).toContainText("bye");
  await expect(standing(page)).toHaveText("Verified");
  await expect(page.locator(".player-toggle")).toBeInViewport({ ratio: 1 });
  await expect(checks(page, "passed")).toHaveText([...OFFLINE, "Object lock"]);
  await expect(checks(page, "passed").first()).toBeHidden();
  await page.locator("summary", { hasText: "Passed" }).click();
  await expect(checks(page, "passed").first()).toBeVisible();
  await expect(page.locator("[data-check=recording_hash]")).toContainText(sha256(evidence.cast));
  await expect(page.locator("[data-check=object_lock]")).toContainText(/lock until \d{4}-\d\d-\d\d/);
  await expect(signedRecord()).toContainText(REASON);
  await expect(listed(page)).toHaveText([
    "echo $((6 * 7))",
    "echo $((6 * 7))",
    "ls /etc/passwd",
    LONG,
    "clear",
    "echo bye",
  ]);

  for (const [name, content] of [
    ["Recording file", evidence.cast],
    ["Evidence file", readFileSync(evidence.tar, "utf8")],
  ]) {
    const download = page.waitForEvent("download");
    await page.getByRole("link", { name, exact: true }).click();
    expect(readFileSync(await (await download).path(), "utf8")).toBe(content);
  }
});

test("a link opens on the screen that it was made from, and on the program that started then", async () => {
  const burst = Array.from({ length: 300 }, (_, n) => `${n + 1}\r\n`).join("");
  const run = (n) => traced(3 + n / 100, "program", { command: 1, pid: 9, path: "/bin/stat", args: ["stat", `f${n}`] });
  const started = [traced(0, "start", { version: 1 }), traced(1, "command", { id: 1, shell: 1, text: "seq 1 300" })];
  const body = cast([...started, [2, "o", burst], ...Array.from({ length: 300 }, (_, n) => run(n))]);
  await page.route("**/recording", (route) => route.fulfill({ body }));
  await page.goto(`/sessions/${id}`);
  await indexed(page);
  await page.getByRole("searchbox").fill("150");
  await listed(page).getByText("150", { exact: true }).first().click();
  await drawn(page);
  await page.getByRole("button", { name: "Link to this moment" }).click();
  await page.reload();
  await expect(screen(page)).toHaveText(/^127128.*149150\s*$/);

  await page.goto(`/sessions/${id}?t=5.501`);
  await expect(page.locator(".player-programs [aria-current] code")).toHaveText("stat f250");
  await expect(page.locator(".player-programs [aria-current]")).toBeInViewport();
});

test("a link to a moment opens there, paused, after a sign-in", async ({ browser }) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(`/sessions/${id}`);
  await indexed(page);
  await page.getByRole("searchbox").fill("/etc/passwd");
  await listed(page).last().click();
  await drawn(page);
  await expect(screen(page)).toContainText("/etc/passwd");
  const copy = page.getByRole("button", { name: "Link to this moment" });
  // Its confirmation is too brief to be polled for.
  const labels = await copy.evaluateHandle((button) => {
    const labels = [];
    const observer = new button.ownerDocument.defaultView.MutationObserver(() => labels.push(button.innerText.trim()));
    observer.observe(button, { subtree: true, childList: true, characterData: true });
    return labels;
  });
  await copy.click();
  await expect.poll(() => labels.jsonValue()).toContain("Link copied");
  const { pathname, search } = new URL(await page.evaluate(() => navigator.clipboard.readText()));

  const other = await signInPage(browser, gateway, "auditor", pathname + search);
  await expect(screen(other)).toContainText("/etc/passwd");
  await expect(other.getByRole("button", { name: "Play", exact: true })).toBeVisible();
  await expect(standing(other)).toHaveText("Verified");
  await audit(other, "player-record");
  await other.close();
});

test("it plays while it downloads and says checking until it knows, and a broken download is never verified", async () => {
  const half = evidence.cast.indexOf("passw");
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  await page.route("**/recording", (route) => route.continue({ url: `http://127.0.0.1:${server.address().port}/` }));
  for (const breaks of [false, true]) {
    const asked = once(server, "request");
    await page.goto(`/sessions/${id}`);
    const [, response] = await asked;
    response.writeHead(200, { "content-type": "application/x-asciicast" }).write(evidence.cast.slice(0, half));
    await expect(screen(page)).toContainText("42");
    await expect(checks(page, "checking")).toHaveText(["Recording hash"]);
    await expect(standing(page)).toHaveText("Checking…");
    if (breaks) {
      response.destroy();
      await expect(page.getByRole("alert")).toContainText("The download broke off.");
      await expect(checks(page, "missing")).toHaveText(["Recording hash"]);
    } else {
      response.end(evidence.cast.slice(half));
      await expect(screen(page)).toContainText("bye");
    }
    await expect(standing(page)).toHaveText(breaks ? "Not verified" : "Verified");
  }
  server.close();
});

for (const { name, check, also, apply } of TAMPERINGS) {
  test(`a change to ${name} is named, on the record and in a file`, async () => {
    const [changed, failed] = [apply(evidence), also ? [check, also] : [check]];
    await openRecordWith(changed);
    await expectFailed(failed);
    await expect(signedRecord()).toContainText(check === "Signature" ? "Nothing is shown" : REASON);
    if (check === "Recording hash") {
      await expect(page.getByRole("alert")).toContainText("This recording does not match its record.");
      await press(page, "End");
      await audit(page, "player-mismatch");
    }

    const folder = evidenceFolder(changed);
    await run("tar", ["-cf", "changed.tar", ...readdirSync(folder)], { cwd: folder });
    await page.getByRole("link", { name: "Verify", exact: true }).click();
    await page.locator("input[type=file]").setInputFiles(join(folder, "changed.tar"));
    await expectFailed(failed);
  });
}

test("another session's evidence, a missing anchor and a missing lock do not pass", async () => {
  await openRecordWith(await downloadEvidence(owner, sensitive.id));
  await expectFailed(["Signature"]);

  const bundle = JSON.parse(evidence.bundle);
  bundle.verificationMaterial.tlogEntries = [];
  await openRecordWith({ ...evidence, bundle: JSON.stringify(bundle) });
  await expect(standing(page)).toHaveText("Signed, not anchored");
  await expect(checks(page, "missing")).toHaveText(["Inclusion proof", "Checkpoint"]);

  await change(`sessions/${id}/proof`, (proof) => ({ ...proof, lock: { mode: "unreported" } }));
  await page.reload();
  await expectFailed(["Object lock"]);
});

test("a recording that is refused is named, and not asked for again", async () => {
  const json = { type: "about:blank", title: "Forbidden", status: 403, detail: "This recording is sensitive." };
  await page.route("**/recording", (route) => route.fulfill({ status: 403, json }));
  await page.goto(`/sessions/${id}`);
  await expect(page.getByRole("alert")).toHaveText("This recording is sensitive.");
  await expect(standing(page)).toHaveText("Not verified");
  await expect(page.locator(".player")).toBeHidden();
});

test("a large download is saved whole, and one that breaks off is not saved and says so", async () => {
  const content = randomBytes(20 << 20);
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  await page.route("**/evidence", (route) => route.continue({ url: `http://127.0.0.1:${server.address().port}/` }));
  await page.goto(`/sessions/${id}`);
  const notice = page.getByRole("region", { name: `Download of tower-${id}.tar` });
  const beginToAnswer = async (control) => {
    const [[, response]] = await Promise.all([once(server, "request"), control.click()]);
    response.writeHead(200, { "content-length": content.length }).write(content.subarray(0, 10 << 20));
    await expect(notice).toContainText(/[1-9].* so far/);
    return response;
  };
  const saved = page.waitForEvent("download");
  (await beginToAnswer(page.getByRole("link", { name: "Evidence file" }))).destroy();
  await expect(notice.getByRole("alert")).toContainText("was not saved. The download broke off.");

  const response = await beginToAnswer(notice.getByRole("button", { name: "Try again" }));
  await page.getByRole("link", { name: "History", exact: true }).click();
  response.end(content.subarray(10 << 20));
  expect(sha256(readFileSync(await (await saved).path()))).toBe(sha256(content));
  await expect(notice).toHaveCount(0);
  expect(await page.evaluate("caches.keys()")).toEqual([]);
  server.close();
});

test("under notices the controls cover none of the screen, and the keys work under a Russian layout", async () => {
  const body = cast([1, 2, 3].map((n) => [n * 1000, "o", `frame-${n} `]));
  await openRecordWith({ ...evidence, cast: `${body}damaged\n` });
  await expect(page.locator(".player-notices .notice")).toHaveCount(2);
  await press(page, "End");
  const edges = () =>
    page.evaluate(
      `[".player-screen", ".player-bar"].map((part) => document.querySelector(part).getBoundingClientRect())`,
    );
  await page.setViewportSize({ width: 1280, height: 900 });
  await page.evaluate("scrollTo(0, 0)");
  await expect(page.locator(".player-toggle")).toBeInViewport({ ratio: 1 });
  for (const height of [900, 720]) {
    await page.setViewportSize({ width: 1280, height });
    const [shown, controls] = await edges();
    expect(controls.top).toBeGreaterThanOrEqual(shown.bottom);
  }

  await pressInRussian(page, "б");
  await expect(screen(page)).toHaveText("frame-1 frame-2");
  await pressInRussian(page, "ю");
  await expect(screen(page)).toContainText("frame-3");
});

test("evidence verifies under the names that it gets on the way, and from a folder in a tar", async () => {
  const top = scratchFolder();
  const folder = join(top, "INC 204");
  mkdirSync(folder);
  const files = [
    ["record (1).json", evidence.record],
    ["record.sigstore (1).json", evidence.bundle],
    [`tower-${id} copy.cast`, evidence.cast],
  ].map(([name, content]) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  });
  const tars = ["gnu", "pax"].map((format) => [format, join(top, `${format}.tar`)]);
  for (const [format, tar] of tars) await run("tar", [`--format=${format}`, "-cf", tar, "-C", top, "INC 204"]);

  const verify = (paths) => tower(["verify", ...paths, "--key", lab.signer_key, "--trusted-root", lab.trusted_root]);
  for (const paths of [files, ...tars.map(([, tar]) => [tar])]) {
    await page.goto("/verify");
    await page.locator("input[type=file]").setInputFiles(paths);
    await expect(standing(page)).toHaveText("Verified");
    expect(await verify(paths)).toMatchObject({ code: 0, stdout: expect.stringContaining("\nVerified.") });
  }
  expect(await verify([folder])).toMatchObject({ code: 0, stdout: expect.stringContaining("\nVerified.") });
  writeFileSync(join(folder, "record (2).json"), evidence.record);
  expect(await verify([folder])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/\(1\).json" and .* could be record.json/),
  });

  writeFileSync(join(top, "notes.txt"), "");
  await run("tar", ["-cf", tars[0][1], "-C", top, "notes.txt", "INC 204"]);
  await page.locator("input[type=file]").setInputFiles(tars[0][1]);
  await expect(page.getByRole("alert")).toHaveText([/the tar file holds "notes.txt", which is no part/]);
});

test("a sensitive recording waits to be asked for, and those who may not play it still get its other checks", async ({
  browser,
}) => {
  const other = await signInPage(browser, gateway, "teammate", `/sessions/${sensitive.id}`);
  await page.goto(`/sessions/${sensitive.id}`);
  for (const one of [page, other]) {
    await expect(checks(one, "passed")).toHaveCount(4);
    await expect(checks(one, "missing")).toHaveText(["Recording hash"]);
    await expect(standing(one)).toHaveText("Signed and anchored");
  }
  await expect(other.getByText("You can't play this")).toBeVisible();
  await expect(other.locator("a[download]")).toHaveCount(0);
  await expect(other.getByRole("region", { name: "At a glance" })).toContainText("Only for those who may play");
  await audit(other, "record-unplayed");
  await other.close();
  await page.getByRole("button", { name: "Play the recording" }).click();
  await expect(screen(page)).toContainText("hush");
  await expect(standing(page)).toHaveText("Verified");
});

test("dropped evidence is checked and played with no upload", async () => {
  await page.goto("/verify");
  await expect(page.getByText("Drop an evidence file")).toBeVisible();
  const sent = [];
  page.on("request", (request) => request.method() !== "GET" && sent.push(request.url()));
  const tar = readFileSync(evidence.tar);
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(bytes)], "renamed"));
      return transfer;
    },
    [...tar],
  );
  await page.getByRole("heading", { level: 1 }).dispatchEvent("drop", { dataTransfer });
  await expect(checks(page, "passed")).toHaveText(OFFLINE);
  await expect(signedRecord()).toContainText(id);
  await press(page, "End");
  await expect(screen(page)).toContainText("bye");

  await choose(page, tar.subarray(0, tar.indexOf("echo bye")), "cut.tar");
  await expect(page.getByRole("alert")).toContainText("the tar file is cut short");
  await expect(standing(page)).toHaveText("Not verified");

  const files = readdirSync(evidence.folder).map((name) => join(evidence.folder, name));
  await page.locator("input[type=file]").setInputFiles(files);
  await expect(standing(page)).toHaveText("Verified");
  await page.locator("input[type=file]").setInputFiles(files.slice(0, 2));
  await expect(page.getByRole("alert")).toContainText("Give one evidence file");
  expect(sent).toEqual([]);
});
