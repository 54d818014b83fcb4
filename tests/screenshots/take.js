// Walks through docs/demo.md, and saves the manual's screenshots on the way. Its gateway is new, so that the lists show
// nothing but this walk.
import { join } from "node:path";
import { expect, test } from "../browser/screens/people.js";
import { button, end, enter, link, playToTheEnd, prompt, recordAtRest, region } from "../browser/screens/steps.js";
import { screen, sendRequest, sessionStatus } from "../browser/screens/steps.js";
import { root } from "../support/index.js";

const WIDTH = 1200;
const LOOK = { viewport: { width: WIDTH, height: 720 }, colorScheme: "light", reducedMotion: "reduce" };

/** Saves the window at this height, or only `part` of the page. */
async function save(page, name, height, part = page) {
  await page.setViewportSize({ width: WIDTH, height });
  await expect(page.locator(".skeleton")).toHaveCount(0);
  await page.mouse.move(0, 0);
  // A terminal follows its new size in the next frame, and is drawn in the one after.
  await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))");
  await part.screenshot({
    path: join(root, "docs/images", `${name}.webp`),
    type: "webp",
    quality: 85,
    animations: "disabled",
  });
}

/** Opens the request panel on a workload, and asks to look at its process. */
async function openRequest(page, environment, workload, reason) {
  await page.goto(`/env/${environment}?workload=${workload}`);
  const panel = page.getByRole("dialog", { name: `Debug ${workload}-` });
  await panel.getByLabel("Reason").fill(reason);
  await panel.getByLabel("The running process").check();
  return panel;
}

/** Runs a command as a person would, with nothing added to it, and waits for `expected` and the next prompt. */
async function type(page, command, expected) {
  await enter(page, command);
  await expect(screen(page)).toContainText(RegExp(`${expected}.*\\$\\s*$`));
}

test("the manual's screenshots", async ({ visit }) => {
  test.slow();
  const [owner, teammate] = await Promise.all([visit("owner", "/", LOOK), visit("teammate", "/", LOOK)]);

  await test.step("why the worker crashes", async () => {
    const panel = await openRequest(owner, "prod/shop-prod", "worker", "The worker crashes since release 1.4.2");
    await expect(panel).toContainText("Last exit: code 3");
    await save(owner, "request", 900, panel);
    const id = await sendRequest(panel, "Request approval");

    await teammate.goto(`/sessions/${id}`);
    await expect(region(teammate, "What this exposes")).toBeVisible();
    await save(teammate, "approval", 750);
    await button(teammate, "Approve").click();

    await owner.setViewportSize({ width: WIDTH, height: 460 });
    await button(owner, "Start session").click();
    await prompt(owner);
    await expect(owner.getByRole("log")).toContainText("FATAL: no DATABASE_URL");
    const [app] = (await screen(owner).textContent()).match(/\/proc\/\d+/);
    await type(owner, `tr '\\0' '\\n' < ${app}/environ | cut -d= -f1 | grep DATABASE`, "DATABASE_URI");
    await type(owner, `ls ${app}/root`, "etc");
    await expect(sessionStatus(owner)).toContainText("all stored");
    await save(owner, "terminal", 460);
    await end(owner);
  });

  await test.step("why checkout fails", async () => {
    const panel = await openRequest(owner, "dev/shop-dev", "api", "Checkout answers 502");
    await sendRequest(panel, "Start session");
    await prompt(owner);
    await type(owner, "curl localhost:8080/cgi-bin/checkout", "cart unavailable");
    await type(owner, "cat /proc/1/root/etc/shop/settings.json", "currency");
    await type(owner, "dig cart-cache.shop-dev.svc.cluster.local | grep status", "NXDOMAIN");
    await type(owner, "curl -s cache:8080/cart | jq .items", "2");
    await end(owner);

    await link(owner, "Open the record").click();
    await recordAtRest(owner);
    await button(owner, "Play the recording").click();
    await expect(await playToTheEnd(owner)).toContainText("NXDOMAIN");
    await owner.evaluate("scrollTo(0, 0)");
    await save(owner, "record", 750);
  });

  await owner.goto("/history?command=curl");
  await expect(region(owner, "Sessions").locator(".hits a").first()).toBeVisible();
  await save(owner, "history", 610);

  const auditor = await visit("auditor", "/audit", LOOK);
  await expect(region(auditor, "Entries")).toContainText("approved");
  await save(auditor, "audit", 560);
});
