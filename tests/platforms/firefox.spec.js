// A session and the player in Firefox. Every other browser test runs in Chromium.
import { expect, test } from "@playwright/test";
import { choose, indexed, listed, press, screen as playerScreen, standing } from "../browser/player/steps.js";
import { button, end, evidenceCheck, fillRequest, link, playToTheEnd, prompt } from "../browser/screens/steps.js";
import { recordAtRest, run, screen, sendRequest } from "../browser/screens/steps.js";
import { stage } from "../cluster/modes/stage.js";
import { signIn, signInPage } from "../support/index.js";

const make = stage();

test("an owner finds a pod, works in its shell, and plays and verifies the recording", async ({ page }) => {
  const [gateway, app] = await Promise.all([make.gateway(), make.app()]);
  // BiDi cannot insert a text, so the shared steps type theirs key by key.
  page.keyboard.insertText = page.keyboard.type;
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (line) => /Content.Security.Policy|panicked/.test(line.text()) && errors.push(line.text()));
  const picture = (name) =>
    process.env.TOWER_SCREENSHOTS && page.screenshot({ path: `${process.env.TOWER_SCREENSHOTS}/firefox-${name}.png` });

  await signInPage(page, gateway, "owner", `/env/dev/${app.namespace}`);
  expect(await page.evaluate(() => navigator.userAgent)).toContain("Firefox/");
  const panel = await fillRequest(page, app.pod, { tick: ["Hold the app in the copy"] });
  await picture("request");
  const id = await sendRequest(panel, "Start session");
  await prompt(page);

  // With completion and an interrupt.
  await page.keyboard.type("echo $((6 * 7))-typed /etc/pass");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await expect(screen(page)).toContainText("42-typed /etc/passwd");
  await page.keyboard.type("echo $((6 * 7))-asleep; sleep 600\n");
  await expect(screen(page)).toContainText("42-asleep");
  await page.keyboard.press("Control+c");
  await expect(screen(page)).toContainText(/\^C.*\$/);
  expect(await run(page, "printf '\\u00e9\\u2603\\n'")).toBe("é☃");
  const columns = Number(await run(page, "stty size | cut -d ' ' -f 2"));
  await page.setViewportSize({ width: 1600, height: 900 });
  await expect.poll(async () => Number(await run(page, "stty size | cut -d ' ' -f 2"))).toBeGreaterThan(columns);

  await page.reload();
  await prompt(page);
  expect(await run(page, "echo $((6 * 7))-back")).toBe("42-back");
  await picture("terminal");
  await end(page);

  await link(page, "Open the record").click();
  await recordAtRest(page);
  await expect(await playToTheEnd(page)).toContainText("42-back");
  await expect(evidenceCheck(page, "inclusion_proof")).toHaveAttribute("data-outcome", "passed");
  await expect(standing(page)).toHaveAttribute("data-standing", "verified");
  await expect(listed(page).first()).toContainText("-typed /etc/passwd");
  await picture("record");
  await press(page, "Home");
  await expect(playerScreen(page)).not.toContainText("42-typed");
  await button(page, "Play").click();
  await expect(playerScreen(page)).toContainText("42-typed");

  const { bytes } = await (await signIn(gateway, "owner")).recording(id);
  await page.goto(`${gateway.url}/verify`);
  await choose(page, bytes);
  await indexed(page);
  await press(page, "End");
  await expect(playerScreen(page)).toContainText("42-back");
  expect(errors).toEqual([]);
});
