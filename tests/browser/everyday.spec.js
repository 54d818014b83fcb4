// What people expect of any page: words that explain themselves, Back, fields that keep what is typed, and a phone.
import { signIn } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { PHONE, button, end, fillRequest, link, queue, region, sendRequest } from "./screens/steps.js";

const TICKET = "https://tickets.example.com/INC-204";
/** Its name outlasts a restart. */
const POD = "cache-0";

const request = async (gateway, fields) =>
  (await signIn(gateway, "owner")).createSession({
    cluster: "prod",
    namespace: "shop-prod",
    pod: POD,
    container: "cache",
    ...fields,
  });

test("Tower's words are explained by keyboard, to a screen reader and on a phone", async ({ gateway, visit }) => {
  await request(gateway, { volume_access: true });
  const page = await visit("teammate", "/", { hasTouch: true });
  const terms = region(page, "Queue").locator(".terms");
  await expect(terms).toContainText("Ground needs no approval. Flight needs a second person's.");
  await terms.locator("summary").press("Enter");
  await expect(terms).toContainText(/Held copy.*the app does not start/);
  await audit(page, "terms-of-a-list");

  await link(queue(page, "To approve"), "Approve or deny").click();
  const shown = page.locator(":popover-open");
  for (const [name, meaning] of [
    ["Flight", /needs a second person's approval/],
    ["Sensitive", /may show secrets/],
    ["Held copy", /The real pod is not touched/],
  ]) {
    await expect(button(page, name)).toHaveAccessibleDescription(meaning);
    await button(page, name).press("Enter");
    expect(await shown.ariaSnapshot()).toMatch(meaning);
    await page.keyboard.press("Escape");
    await expect(shown).toHaveCount(0);
  }
  await page.setViewportSize(PHONE);
  await button(page, "Flight").tap();
  await expect(shown).toBeInViewport({ ratio: 1 });
  await audit(page, "term");
});

test("Back closes the request panel, and a reason stays in its own environment", async ({ visit }) => {
  const page = await visit("owner");
  const [panel, debug] = [page.getByRole("dialog"), button(page.getByRole("row", { name: POD }), "Debug")];
  await page.getByRole("link", { name: "shop-dev on dev" }).click();
  await (await fillRequest(page, POD, { reason: "Slow in dev" })).getByLabel("Ticket link").fill(TICKET);
  await page.goBack();
  await expect(panel).toHaveCount(0);
  await expect(page).toHaveURL("/env/dev/shop-dev");

  await debug.click();
  await expect(panel.getByLabel("Reason")).toHaveValue("Slow in dev");
  await expect(panel.getByLabel("Ticket link")).toHaveValue(TICKET);
  await button(panel, "Close").click();
  await expect(page).toHaveURL("/env/dev/shop-dev");
  // A panel that was closed has left no step behind.
  await page.goBack();
  await expect(page).toHaveURL("/");

  await page.getByRole("link", { name: "shop-prod on prod" }).click();
  await debug.click();
  await expect(panel.getByLabel("Reason")).toHaveValue("");
  await expect(panel.getByLabel("Ticket link")).toHaveValue("");
});

test("Debug again asks for the same, and a link to it fills in nothing for someone else", async ({ newApp, visit }) => {
  const app = await newApp({ cluster: "prod", replicas: 2 });
  const [page, pod] = [await visit("owner", app.path), app.pods.toSorted().at(-1)];
  const panel = await fillRequest(page, pod, { tick: ["Live", "Volume access", "Keep the pod", "60 min"] });
  await panel.getByLabel("Ticket link").fill(TICKET);
  const first = await sendRequest(panel, "Request approval");
  await end(page, "Withdraw request");
  await link(page, "Debug again").click();
  await expect(panel).toBeVisible();
  await page.reload();
  await expect(panel).toContainText("Live, with volume access");

  const other = await visit("teammate", `${app.path}?again=${first}`);
  await expect(other.getByRole("dialog").getByLabel("Reason")).toHaveValue("");
  await expect(other.getByRole("dialog").getByLabel("15 min")).toBeChecked();

  const second = await sendRequest(panel, "Request approval");
  const asked = async (id) => {
    const session = await (await page.request.get(`/api/v1/sessions/${id}`)).json();
    const { reason, ticket, minutes, container, options, target } = session;
    return { reason, ticket, minutes, container, options, pod: target.name };
  };
  expect(second).not.toBe(first);
  expect(await asked(second)).toEqual(await asked(first));
  expect(await asked(second)).toMatchObject({ ticket: TICKET, minutes: 60, pod, options: { keep_pod: true } });
});

test("a filter is not rewritten while it is typed", async ({ visit }) => {
  const page = await visit("auditor", "/history?from=2026-03-15", { locale: "en-US" });
  const from = page.getByLabel("From (UTC)");
  await from.press("0");
  await expect(page).toHaveURL("/history?from=2026-03-15");
  await page.keyboard.press("9");
  await expect(from).toHaveValue("2026-09-15");
  await expect(page).toHaveURL("/history?from=2026-09-15");
  await page.keyboard.press("Backspace");
  await from.blur();
  await expect(page).toHaveURL("/history");

  const person = page.getByLabel("Person");
  await person.pressSequentially("b%41+ c");
  await person.press("Home");
  await page.keyboard.type("a1");
  await expect(page).toHaveURL("/history?person=a1b%2541%2B%20c");
  await expect(person).toHaveValue("a1b%41+ c");
  await link(page, "Clear filters").click();
  await expect(person).toHaveValue("");
});

test("an export that fails says why, saves nothing, and works at the next try", async ({ gateway, visit }) => {
  await request(gateway, { reason: "Worth exporting" });
  const page = await visit("auditor", "/history");
  const saved = [];
  page.on("download", (download) => saved.push(download.suggestedFilename()));
  const notice = region(page, "Download of tower-history.csv");

  await page.getByLabel("From (UTC)").fill("2030-02-02");
  await page.getByLabel("To (UTC)").fill("2030-01-01");
  await link(page, "Export CSV").click();
  await expect(notice.getByRole("alert")).toContainText(
    "tower-history.csv was not saved. To: must not be before from.",
  );
  await audit(page, "download-failed");
  await button(notice, "Dismiss").click();
  await expect(notice).toHaveCount(0);

  await link(page, "Clear filters").click();
  await gateway.stop();
  await link(page, "Export CSV").click();
  await expect(notice.getByRole("alert")).toContainText("Tower can't be reached.");
  await gateway.start();
  await button(notice, "Try again").click();
  await expect.poll(() => saved).toEqual(["tower-history.csv"]);
  await expect(notice).toHaveCount(0);
});

test("a refused sign-in is a page that says why, and the next try leads where the first would have", async ({
  gateway,
  visit,
}) => {
  const page = await visit();
  const begun = await page.request.get("/auth/login?return_to=/history", { maxRedirects: 0 });
  const state = new URL(begun.headers().location).searchParams.get("state");
  const error = `access_denied "><b>$0`;
  const refused = await page.goto(`/auth/callback?${new URLSearchParams({ state, error })}`);
  expect(refused.status()).toBe(403);
  await expect(page.getByRole("alert")).toHaveText(`The identity provider refused the sign-in: ${error}`);
  await audit(page, "sign-in-refused");
  expect((await page.request.get("/api/v1/me")).status()).toBe(401);
  await link(page, "Sign in").click();
  await page.getByText("teammate", { exact: true }).click();
  await expect(page).toHaveURL(`${gateway.url}/history`);
  await expect(region(page, "Sessions")).toBeVisible();

  const stale = "/auth/callback?state=unknown&code=unknown";
  expect((await page.goto(stale)).status()).toBe(400);
  await expect(page.getByRole("alert")).toContainText("This sign-in has expired");
  expect((await page.request.get(stale)).headers()["content-type"]).toBe("application/problem+json");
});

test("on a phone a long reason is folded, and every link of the navigation shows", async ({ gateway, visit }) => {
  const { id } = await request(gateway, { reason: `${"Checkout answers 502.\n".repeat(80)}The last line.` });
  const page = await visit("admin", "/inbox", { viewport: PHONE });
  await expect(page.getByRole("link", { name: "Inbox 1 unread" })).toBeVisible();
  for (const width of [320, 660, PHONE.width]) {
    await page.setViewportSize({ ...PHONE, width });
    const tabs = await page.getByRole("navigation", { name: "Main" }).getByRole("link").all();
    expect(tabs.length).toBeGreaterThanOrEqual(6);
    for (const tab of [...tabs, button(page, "Account: admin")]) await expect(tab).toBeInViewport({ ratio: 0.99 });
  }
  const height = async (scope) => (await scope.locator(".written").first().boundingBox()).height;
  expect(await height(region(page, "Notices"))).toBeLessThan(PHONE.height / 4);

  await page.goto(`/sessions/${id}`);
  const card = region(page, "Request");
  expect(await height(card)).toBeLessThan(PHONE.height / 4);
  await audit(page, "long-reason");
  await page.setViewportSize(PHONE);
  await button(card, "Show all").click();
  await expect(button(card, "Show less")).toHaveAttribute("aria-expanded", "true");
  expect(await height(card)).toBeGreaterThan(PHONE.height);
});
