// The frontend arrives in two parts: the home page, and every other screen once one of them is opened.
import { expect, test } from "@playwright/test";
import { signInPage, startGateway } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { button, link, region } from "./screens/steps.js";

const SCREENS = /\/assets\/screens-\w+\.wasm$/;
const FAILED = "This page could not be downloaded";

let gateway;

test.beforeAll(async () => (gateway = await startGateway()));
test.afterAll(() => gateway?.stop());

const heading = (page) => page.getByRole("heading", { level: 1 });

/** Opens a page, and gives the list to which each request for a program is added. */
async function open(page, path) {
  const programs = [];
  page.on("request", (request) => programs.push(...(/(\w+)-\w+\.wasm$/.exec(request.url())?.slice(1) ?? [])));
  await signInPage(page, gateway, "auditor", path);
  return programs;
}

test("the home page downloads no other screen, and the others are downloaded once", async ({ page }) => {
  const programs = await open(page, "/");
  await expect(region(page, "Queue")).toContainText("Nothing waits for you");
  expect(programs).toEqual(["app"]);

  for (const name of ["History", "Verify"]) {
    await link(page.getByRole("banner"), name).click();
    await expect(heading(page)).toContainText(name);
  }
  expect(programs.filter((name) => name === "screens")).toHaveLength(1);
});

test("a link to another screen downloads both parts together", async ({ page }) => {
  const asked = page.waitForRequest(SCREENS);
  await page.route(/\/assets\/app-\w+\.wasm$/, (route) => asked.then(() => route.continue()));
  const programs = await open(page, "/history");
  await expect(heading(page)).toHaveText("History");
  expect(programs.filter((name) => name === "screens")).toHaveLength(1);
});

test("screens that do not arrive are named, the home page still works, and another try gets them", async ({ page }) => {
  await open(page, "/");
  await page.route(SCREENS, (route) => route.abort());
  await link(page, "History").click();
  await expect(heading(page)).toHaveText(FAILED);
  await expect(page.getByRole("alert")).toContainText("Tower can't be reached");
  await audit(page, "screens-not-downloaded");
  await page.goBack();
  await expect(region(page, "Queue")).toBeVisible();

  await page.goForward();
  await expect(heading(page)).toHaveText(FAILED);
  await page.unroute(SCREENS);
  await button(page, "Try again").click();
  await expect(heading(page)).toHaveText("History");
});

test("a tab from before an upgrade offers a reload, which opens the page that was asked for", async ({ page }) => {
  await open(page, "/");
  // An upgraded gateway has the file under another name.
  await page.route(SCREENS, (route) => route.continue({ url: `${gateway.url}/assets/screens-gone.wasm` }));
  await link(page, "History").click();
  await expect(page.getByRole("alert")).toContainText("upgraded since this tab was opened");
  await page.unroute(SCREENS);
  await button(page, "Reload the page").click();
  await expect(heading(page)).toHaveText("History");
});
