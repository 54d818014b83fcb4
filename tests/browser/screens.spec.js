// Every screen: by axe-core at two widths, by keyboard alone, and in its unhappy states.
import { readFileSync } from "node:fs";
import { startStandInLog } from "../lab/stand-in-log.js";
import {
  kubectl,
  lab,
  openTerminal,
  readyPods,
  recordSession,
  scratchFolder,
  signIn,
  tcpProxy,
} from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import {
  breakGlass,
  button,
  end,
  fillRequest,
  link,
  playToTheEnd,
  prompt,
  queue,
  region,
  run,
} from "./screens/steps.js";
import { evidenceCheck, recordAtRest, screen, sendRequest, watchLink } from "./screens/steps.js";

const MARKUP = `=1+1 <img src=x onerror="throw 1"> <b>bold</b> <!channel> ${"unbroken".repeat(12)}`;

test("every screen passes axe-core and fits a phone, and a reason stays text on all of them", async ({
  gateway,
  newApp,
  visit,
}) => {
  test.slow();
  const [app, stranger, owner, admin] = await Promise.all([
    newApp({ cluster: "prod" }),
    visit(),
    visit("owner"),
    visit("admin"),
  ]);
  const check = async (page, name, { showsReason = false } = {}) => {
    if (showsReason) await expect(page.getByText(MARKUP).first()).toBeVisible();
    await expect(page.locator("main :is(img, b)")).toHaveCount(0);
    await audit(page, name);
  };
  const checkTab = async (page, name, options) => {
    await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).click();
    await expect(page).toHaveTitle(RegExp(`^${name}`));
    await check(page, name.toLowerCase(), options);
  };

  await expect(link(stranger, "Sign in")).toBeVisible();
  await check(stranger, "sign-in");

  await Promise.all([owner.goto(app.path), admin.goto(app.path)]);
  const panel = await fillRequest(owner, app.pod, { reason: MARKUP, tick: ["Live", "Process access"] });
  await panel.getByLabel("Ticket link").fill("https://tickets.example.com/INC-204");
  await check(owner, "request");
  await sendRequest(panel, "Request approval");
  await check(owner, "waiting", { showsReason: true });

  const glass = await breakGlass(admin, app);
  await check(admin, "break-glass");
  const id = await sendRequest(glass, "Break the glass and start");
  await prompt(admin);
  await run(admin, "id; ls /");
  await check(admin, "terminal");
  await button(admin, "End session").click();
  await check(admin, "end");
  await button(admin, "Go back").click();

  await checkTab(admin, "Home", { showsReason: true });
  // Without a terminal the session would end by itself in two minutes.
  await openTerminal(await signIn(gateway, "admin"), id);
  await link(queue(admin, "To approve"), "Approve or deny").click();
  await expect(button(admin, "Approve")).toBeVisible();
  await check(admin, "approval", { showsReason: true });
  await button(admin, "Approve").click();
  await expect(button(owner, "Start session")).toBeVisible();
  await check(owner, "start");
  await checkTab(admin, "Inbox", { showsReason: true });
  await checkTab(admin, "History", { showsReason: true });
  await checkTab(admin, "Verify");
  await checkTab(admin, "Health");
  await admin.getByRole("button", { name: "Account: admin" }).click();
  await check(admin, "account");

  await end(owner, "Withdraw request");
  await link(owner, "Debug again").click();
  await button(owner.getByRole("dialog"), "Close").click();
  await expect(region(owner, "Break-glass")).toContainText("Withdrawn");
  await check(owner, "environment", { showsReason: true });
  await link(owner, app.app).click();
  await expect(region(owner, "Activity")).toContainText("admin broke the glass");
  await check(owner, "app", { showsReason: true });
  await link(owner, "View the session").click();
  await end(owner);
  await recordAtRest(owner);
  await expect(await playToTheEnd(owner)).toContainText("uid=65532");
  await check(owner, "record");
});

/** Presses Tab until the focus is on `target`, where it has to show. */
async function tabTo(target) {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < 80; presses++) {
    if (await target.evaluate((element) => element.matches(":focus"))) {
      return expect(target).toHaveCSS("outline-style", "solid");
    }
    await target.page().keyboard.press("Tab");
  }
  throw new Error(`Tab never reaches ${target}`);
}

async function press(target, key = "Enter") {
  await tabTo(target);
  await target.page().keyboard.press(key);
}

test("by keyboard alone: request, approve, start on a sibling, watch and end", async ({ newApp, visit }) => {
  const app = await newApp({ cluster: "prod", replicas: 2 });
  const [owner, teammate] = await Promise.all([visit("owner", app.path), visit("teammate")]);

  const debug = button(owner.getByRole("row", { name: app.pod }), "Debug");
  await press(debug);
  await expect(owner.getByLabel("Reason")).toBeFocused();
  await owner.keyboard.press("Escape");
  await expect(debug).toBeFocused();
  await owner.keyboard.press("Enter");
  await expect(owner.getByLabel("Reason")).toBeFocused();
  await owner.keyboard.press("Control+Enter");
  await expect(owner.getByRole("alert")).toHaveText("Reason: say why you need this access.");
  await expect(owner.getByLabel("Reason")).toHaveAttribute("aria-invalid", "true");
  await owner.keyboard.type("Slow");
  await press(owner.getByLabel("15 min"), "ArrowRight");
  await press(button(owner, "Request approval"));

  await press(link(queue(teammate, "To approve"), "Approve or deny"));
  await expect(region(teammate, "Request")).toContainText("30 min");
  await press(button(teammate, "Approve"));

  await kubectl("prod", ["delete", "pod", app.pod, "-n", app.namespace, "--wait=false"]);
  await expect(region(owner, "Ready to start")).toContainText(`The pod ${app.pod} is gone.`);
  await expect(button(owner, "Start session")).toHaveAccessibleDescription("It needs a pod.");
  // The other replica, and the replacement once it runs.
  await expect(region(owner, "Ready to start").getByText("Running", { exact: true })).toHaveCount(2);
  await press(owner.getByRole("radio").first(), "Space");
  await press(button(owner, "Start session"));
  await prompt(owner);
  await expect(region(teammate, "Target")).toContainText(`In place of the approved pod ${app.pod}`);

  await press(await watchLink(teammate));
  await expect(screen(teammate)).toContainText("$");
  await audit(teammate, "watch");
  await tabTo(button(teammate, "End session"));

  await owner.keyboard.press("F6");
  await press(button(owner, "End session"));
  await expect(owner.getByLabel("Note (optional)")).toBeFocused();
  await owner.keyboard.press("Enter");
  await press(link(owner, "Open the record"));
  await expect(region(owner, "Timeline")).toContainText("owner ended the session");
  await expect(region(owner, "Cleanup")).toContainText("Done");
});

test("a notice's link survives sign-in, history filters and exports, and an outsider sees none of it", async ({
  gateway,
  newApp,
  visit,
}) => {
  const [app, owner, teammate] = await Promise.all([
    newApp({ cluster: "prod" }),
    signIn(gateway, "owner"),
    signIn(gateway, "teammate"),
  ]);
  const { id } = await owner.createSession({ ...app.target, reason: "=SUM(1)" });
  const another = await teammate.createSession({ ...app.target, reason: "Another" });

  const [{ path }] = (await teammate.get("inbox")).body.items;
  const page = await visit(undefined, path);
  await link(page, "Sign in").click();
  await page.getByText("teammate", { exact: true }).click();
  await expect(button(page, "Approve")).toBeVisible();
  await expect(page).toHaveURL(`/sessions/${id}`);

  // Opening a record reads its notice, and a later one is news.
  await expect.poll(async () => (await teammate.get("inbox")).body.unread).toBe(0);
  await expect(link(page, "Inbox")).toBeVisible();
  await owner.act(another.id, "deny");
  await page.getByRole("link", { name: "Inbox 1 unread" }).click();
  await button(page, "Mark all as read").click();
  await expect(link(page, "Inbox")).toBeVisible();

  await link(page, "History").click();
  const rows = region(page, "Sessions").getByRole("listitem");
  await expect(rows).toHaveCount(2);
  await page.getByLabel("Person").pressSequentially("owner");
  await expect(rows).toHaveText([/=SUM\(1\)/]);
  await expect(page).toHaveURL("/history?person=owner");
  await page.reload();
  await expect(page.getByLabel("Person")).toHaveValue("owner");
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Export CSV").click()]);
  const csv = readFileSync(await download.path(), "utf8");
  expect([csv.includes("'=SUM(1)"), csv.includes("Another")]).toEqual([true, false]);
  await page.getByLabel("Tier").selectOption("Ground");
  await expect(region(page, "Sessions")).toContainText("No sessions match");

  const outsider = await visit("outsider", app.path);
  await expect(outsider.getByRole("alert")).toContainText(
    "Only the app's owners, admins and auditors, and groups given a right over it, can see this.",
  );
  await outsider.goto(`/sessions/${id}`);
  await expect(outsider.getByRole("alert")).toContainText("You can't see this");
  await owner.act(id, "end");
  await audit(outsider, "refused");
  // The page does not ask again when something changes, so the log has the one refusal.
  const { entries } = (await owner.get(`sessions/${id}/timeline`)).body;
  expect(entries.filter(({ action }) => action.startsWith("refused."))).toHaveLength(1);
  await link(outsider, "History").click();
  await expect(region(outsider, "Sessions")).toContainText("No sessions match");
  await outsider.goto("/no/such/page");
  await expect(outsider.getByRole("heading", { name: "Page not found" })).toBeVisible();

  const auditor = await visit("auditor", app.path);
  await expect(button(auditor, "Debug")).toHaveAccessibleDescription(
    "Only the app's owners and admins, and groups given that right, can request access.",
  );
});

test("history turns its pages, keeps its filters on each, and starts again when one changes", async ({
  gateway,
  visit,
}) => {
  const [owner, teammate, [pod]] = await Promise.all([
    signIn(gateway, "owner"),
    signIn(gateway, "teammate"),
    readyPods("prod", "shop-prod"),
  ]);
  const askAndWithdraw = async (client, reason) =>
    client.act((await client.createSession({ cluster: "prod", namespace: "shop-prod", pod, reason })).id, "end");
  await askAndWithdraw(teammate, "Another's");
  const reasons = Array.from({ length: 52 }, (_, n) => `Request ${n}.`);
  for (const reason of reasons) await askAndWithdraw(owner, reason);
  const newestFirst = reasons.toReversed().map((reason) => RegExp(reason.replace(".", "\\.")));

  const page = await visit("auditor", "/history?person=owner");
  const sessions = region(page, "Sessions");
  const expectPage = async (rows, onward) => {
    await expect(sessions.getByRole("listitem")).toHaveText(rows);
    await expect(sessions.getByRole("link", { name: /^(Newest|Older)$/ })).toHaveText(onward);
  };
  const expectFirst = () => expectPage(newestFirst.slice(0, 50), ["Older"]);
  const expectLast = () => expectPage(newestFirst.slice(50), ["Newest"]);
  await expectFirst();
  await link(sessions, "Older").click();
  await expectLast();
  await link(sessions, "Newest").click();
  await expectFirst();
  await page.goBack();
  await expectLast();
  await page.getByLabel("Tier").selectOption("Flight");
  await expectFirst();
  await expect(page).toHaveURL("/history?person=owner&tier=flight");
});

test("a record says that its anchor is pending or has failed, and why, until the log takes it", async ({
  gateway,
  visit,
}) => {
  const log = await startStandInLog({ dir: scratchFolder() });
  const restartWith = async (faults) => {
    await gateway.stop();
    log.setFaults(faults);
    await gateway.start();
  };
  gateway.configure({ evidence: { log: { url: log.url, trusted_root: log.trustedRoot } } });
  await restartWith({ status: 503 });
  const [owner, [pod]] = await Promise.all([signIn(gateway, "owner"), readyPods("dev", "shop-dev")]);
  const { id } = await recordSession(owner, { cluster: "dev", namespace: "shop-dev", pod }, "true");

  const page = await visit("auditor", `/sessions/${id}`);
  const evidence = region(page, "Evidence");
  const badge = evidence.getByText(/^Anchor(ed| pending| failed)$/);
  const standing = page.locator("[data-standing]");
  await expect(badge).toHaveText("Anchor pending");
  await expect(evidence).toContainText(/the log is unavailable: .*503/);
  await expect(standing).toHaveText("Signed, not anchored");

  // A start tries again at once, and the page follows without a reload.
  await restartWith({ status: 400 });
  await expect(badge).toHaveText("Anchor failed");
  await expect(evidence).toContainText(/the log refused the entry: .*400/);
  await expect(standing).toHaveText("Signed, not anchored");

  await restartWith({});
  await expect(badge).toHaveText("Anchored");
  await expect(standing).toHaveText("Verified");
  await expect(evidence).not.toContainText("not anchored");
  await log.close();
});

test("with the bucket unreachable, Start says so, keeps what was typed and touches no cluster", async ({
  gateway,
  newApp,
  visit,
}) => {
  const store = await tcpProxy(lab.store.endpoint);
  const [app] = await Promise.all([newApp(), gateway.restart({ store: { endpoint: store.url } })]);
  const page = await visit("owner", app.path);
  const panel = await fillRequest(page, app.pod, { reason: "A long story" });
  store.cut();
  const [answer] = await Promise.all([
    page.waitForResponse("**/api/v1/sessions"),
    button(panel, "Start session").click(),
  ]);
  expect(answer.status()).toBe(503);
  await expect(panel.getByRole("alert")).toContainText("the recording bucket");
  await expect(panel.getByLabel("Reason")).toHaveValue("A long story");
  const objects = await kubectl("dev", ["get", "rolebindings,pods", "-n", app.namespace, "--output", "name"]);
  expect(objects.trim()).toBe(`pod/${app.pod}`);
});

test("a browser notification on request, a theme that is remembered, and signing out", async ({
  gateway,
  newApp,
  visit,
}) => {
  const [app, owner] = await Promise.all([newApp({ cluster: "prod" }), signIn(gateway, "owner")]);
  const page = await visit("teammate", "/inbox", { permissions: ["notifications"] });
  await button(page, "Turn on browser notifications").click();
  await expect(button(page, "Turn off browser notifications")).toBeVisible();
  await button(page, "Account: teammate").click();
  await page.getByLabel("Dark").check();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(button(page, "Turn off browser notifications")).toBeVisible();
  await expect(region(page, "Notices")).toContainText("No notices");

  await page.evaluate(`window.shown = [];
    Notification = new Proxy(Notification, { construct: (real, args) => (shown.push(args[0]), new real(...args)) })`);
  await owner.createSession(app.target);
  await expect.poll(() => page.evaluate("shown")).toEqual([expect.stringContaining("owner needs approval")]);

  const other = await page.context().newPage();
  await other.goto("/");
  await button(other, "Account: teammate").click();
  await button(other, "Sign out").click();
  await expect(link(other, "Sign in")).toBeVisible();
  await page.bringToFront();
  await expect(link(page, "Sign in again in a new tab")).toBeVisible();
});

test("a record opened while the bucket is unreachable plays once it is back, and so do its downloads", async ({
  gateway,
  visit,
}) => {
  const bucket = await tcpProxy(lab.store.endpoint);
  await gateway.restart({ store: { endpoint: bucket.url } });
  const [owner, [pod]] = await Promise.all([signIn(gateway, "owner"), readyPods("dev", "shop-dev")]);
  const { id } = await recordSession(owner, { cluster: "dev", namespace: "shop-dev", pod }, "echo kept-$((6 * 7))");
  await owner.waitForSession(id, ({ recording }) => recording.anchor === "anchored");
  bucket.cut();

  const page = await visit("auditor", `/sessions/${id}`);
  const alert = region(page, "Recording").getByRole("alert");
  await expect(alert).toContainText(/the recording bucket is unreachable.*This page keeps trying\./);
  await expect(evidenceCheck(page, "object_lock")).toHaveAttribute("data-outcome", "missing");
  const downloads = [
    ["Recording file", `tower-${id}.cast`],
    ["Evidence file", `tower-${id}.tar`],
  ];
  for (const [label, name] of downloads) {
    await link(page, label).press("Enter");
    await expect(region(page, `Download of ${name}`)).toContainText(/was not saved.*bucket is unreachable/);
  }
  await audit(page, "bucket-unreachable");

  bucket.restore();
  await expect(await playToTheEnd(page)).toContainText("kept-42");
  await expect(evidenceCheck(page, "object_lock")).toHaveAttribute("data-outcome", "passed");
  await expect(page.locator("[data-standing]")).toHaveText("Verified");
  await expect(alert).toHaveCount(0);
  for (const [, name] of downloads) {
    const again = button(region(page, `Download of ${name}`), "Try again");
    const [download] = await Promise.all([page.waitForEvent("download"), again.click()]);
    expect(download.suggestedFilename()).toBe(name);
    expect(readFileSync(await download.path(), "utf8")).toContain("kept-42");
  }
});
