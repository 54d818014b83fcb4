// What an open tab fetches, and what it does not.
import {
  clusterThrough,
  freePort,
  postgresDatabase,
  readyPods,
  signIn,
  signInPage,
  sqlite,
  startGateway,
} from "../support/index.js";
import { expect, test } from "./screens/people.js";
import { queue } from "./screens/steps.js";

/** Reloads the page on a clock that the test can move, and gives the list of the routes that it calls from then on. */
async function listen(page) {
  await page.clock.install();
  const opened = page.waitForEvent("websocket").then((socket) => socket.waitForEvent("framereceived"));
  await page.reload();
  await opened;
  await expect(page.getByRole("heading", { name: "Apps" })).toBeVisible();
  const calls = [];
  const note = (call) => calls.push(new URL(call.url()).pathname.replace("/api/v1/", ""));
  page.on("request", (call) => call.url().includes("/api/v1/") && note(call)).on("websocket", note);
  await settle(page, calls);
  return calls;
}

/** Waits until the fetches that were due have been made, and forgets them. */
async function settle(page, calls) {
  await expect.poll(() => page.waitForTimeout(1000).then(() => calls.splice(0))).toEqual([]);
}

/** Playwright's pages are always visible. */
const setHidden = (page, hidden) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  }, hidden);

test.describe("with a second replica", () => {
  test.use({ config: async ({}, use) => use({ database: await postgresDatabase() }) });

  test("a hidden tab fetches only the alert, and an outsider's tab nothing", async ({ gateway, visit }) => {
    const port = await freePort();
    const { database, public_url } = gateway.config;
    const other = await startGateway({ database, public_url, replica_url: `http://127.0.0.1:${port}` }, { port });
    const owner = (await signIn(gateway, "owner")).at(other);
    const [approver, outsider] = [await visit("teammate"), await visit("outsider")];
    const [hiddenCalls, outsiderCalls] = await Promise.all([listen(approver), listen(outsider)]);
    await setHidden(approver, true);
    await settle(approver, hiddenCalls);
    await approver.clock.runFor(130_000);

    const [pod] = await readyPods("prod", "shop-prod");
    await owner.createSession({ cluster: "prod", namespace: "shop-prod", pod, container: "app" });
    await expect(approver.locator("header [aria-live=polite]")).toContainText("owner");
    expect(hiddenCalls).toEqual(["inbox"]);

    await setHidden(approver, false);
    await expect(queue(approver, "To approve")).toContainText("owner");
    // Other tests' namespaces come and go, and once a minute a visible tab fetches all that it shows.
    const queues = outsiderCalls.filter((route) => route === "queue");
    expect(queues.length).toBeLessThanOrEqual(outsiderCalls.filter((route) => route === "clusters").length);
    // The same filter by reach, on PostgreSQL.
    expect((await owner.get("environments/prod/shop-prod")).body.sessions).toHaveLength(1);
    expect((await owner.get("apps/shop/activity")).body.entries).toHaveLength(1);
    await other.kill();
  });
});

test("a signed-out tab is silent until its person signs in again in another", async ({ gateway, visit }) => {
  const page = await visit("owner");
  const calls = await listen(page);
  await setHidden(page, true);
  await sqlite(gateway, "DELETE FROM sign_ins");
  await gateway.restart();
  const expired = page.getByText("Your sign-in has expired.");
  await expect(expired).toBeVisible();
  await setHidden(page, false);
  await settle(page, calls);
  await page.clock.runFor(130_000);
  expect(calls).toEqual([]);

  await signInPage(await page.context().newPage(), gateway, "owner", "/inbox");
  await expect(expired).toBeHidden();
  await expect.poll(() => calls).toEqual(expect.arrayContaining(["events", "queue"]));
});

test("the home page names a cluster that is slow or dead, and keeps its apps", async ({ gateway, visit }) => {
  const prod = await clusterThrough("prod");
  await gateway.restart({ cluster: { prod: { kubeconfig: prod.kubeconfig } } });
  const page = await visit("owner");
  const app = page.getByText("shop-prod on prod");
  await expect(app).toBeVisible();
  prod.stall();
  await expect(page.getByText("Slow cluster: prod.")).toBeVisible();
  prod.cut();
  const dead = page.getByText("Cluster out of reach: prod.");
  await expect(dead).toBeVisible();
  await expect(app).toBeVisible();
  prod.restore();
  await expect(dead).toBeHidden();
  prod.close();
});
