// What people do on the screens, found by role and name as a screen reader would find it.
import { expect } from "@playwright/test";
import { readyPods } from "../../support/index.js";

export const PHONE = { width: 375, height: 740 };
export const DESKTOP = { width: 1280, height: 800 };

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
/** One part of the home page's queue, such as "To approve". */
export const queue = (page, name) => region(page, "Queue").getByRole("group", { name });

/** The fields of a request for a pod of the lab's own app on Flight. */
export async function onShop() {
  const [pod] = await readyPods("prod", "shop-prod");
  return { cluster: "prod", namespace: "shop-prod", pod };
}

/**
 * From an environment's page, opens the request panel on a pod and fills it in. `tick` names radios and checkboxes,
 * which are ticked in the unfolded options, starting from a copy with no access beyond its tier's default.
 */
export async function fillRequest(page, pod, { reason = "Checkout answers 502", tick = [] } = {}) {
  await button(page.getByRole("row", { name: pod }), "Debug").click();
  const panel = page.getByRole("dialog", { name: `Debug ${pod}` });
  await panel.getByLabel("Reason").fill(reason);
  if (tick.length > 0) {
    await panel.getByText("Options", { exact: true }).click();
    for (const name of ["Live", "Copy"]) await panel.getByLabel(name, { exact: true }).check();
    for (const name of ["Process access", "Volume access", "Download files"]) {
      await panel.getByLabel(name, { exact: true }).uncheck();
    }
  }
  for (const name of tick) await panel.getByLabel(name, { exact: true }).check();
  return panel;
}

/** Sends the request, and gives the session's id from the page that follows. */
export async function sendRequest(panel, label) {
  await button(panel, label).click();
  await panel.page().waitForURL(/\/sessions\//);
  return new URL(panel.page().url()).pathname.split("/")[2];
}

export async function breakGlass(page, app, options = {}) {
  const panel = await fillRequest(page, app.pod, { ...options, tick: [...(options.tick ?? []), "Break the glass"] });
  await panel.getByLabel(`Type ${app.namespace} to confirm`).fill(app.namespace);
  return panel;
}

/** Presses "End session" or its like, and confirms. */
export async function end(page, label = "End session", note = "") {
  await button(page, label).click();
  const dialog = page.getByRole("dialog", { name: `${label}?` });
  await dialog.getByLabel("Note (optional)").fill(note);
  await button(dialog, label).click();
  await expect(dialog).toBeHidden();
}

export const screen = (page) => page.locator(".console .xterm-rows");
export const sessionStatus = (page) => page.getByRole("group", { name: "Session status" });

/** Waits for the prompt, which no key is pressed for, for as long as a start may take. */
export async function prompt(page) {
  // The greeting before it mentions $TMPDIR.
  await expect(screen(page)).toContainText(/\$(?!TMPDIR)/, { timeout: 120_000 });
  await expect(page.locator(".console textarea")).toBeFocused();
}

export async function enter(page, line) {
  await page.keyboard.insertText(line);
  await page.keyboard.press("Enter");
}

let commands = 0;

/** Runs a command line in the page's terminal, and gives what it printed. */
export async function run(page, command) {
  const n = ++commands;
  // The quotes keep the echo of what is typed from matching.
  await enter(page, `echo be''gin-${n}; ${command}; echo e''nd-${n}`);
  // A prompt asks where the cursor is. If the next command overtook the answer, its output would hold that.
  await expect(screen(page)).toContainText(RegExp(`end-${n}.*\\$`));
  const rows = await screen(page).locator("> div").allTextContents();
  const text = rows.map((row) => row.replaceAll("\u00a0", " ").trimEnd()).join("\n");
  return text.slice(text.indexOf(`begin-${n}`) + `begin-${n}`.length, text.indexOf(`end-${n}`)).trim();
}

/** The player's verdict on one link of the evidence. */
export const evidenceCheck = (page, name) => page.locator(`[data-check="${name}"]`);

/** Waits until a record has been cleaned up after, anchored and checked, after which nothing on its page moves. */
export async function recordAtRest(page) {
  await expect(region(page, "Cleanup")).toContainText("Done");
  await expect(evidenceCheck(page, "inclusion_proof")).toHaveAttribute("data-outcome", "passed");
  await expect(page.locator(".skeleton, [data-outcome=checking]")).toHaveCount(0);
}

/** The link to watch a session. The record draws it anew when the shell has started, so this waits for that. */
export async function watchLink(page) {
  await expect(page.locator(".page-head").getByRole("status")).toContainText("Running");
  return link(page, "Watch");
}

/** On a record, waits for the player and gives its last screen. */
export async function playToTheEnd(page) {
  await expect(evidenceCheck(page, "recording_hash")).toHaveAttribute("data-outcome", "passed");
  await page.getByRole("slider", { name: "Position" }).press("End");
  return page.locator(".player .xterm-rows");
}

/**
 * Presses a key as a browser reports it under a Russian layout, which Playwright's own keyboard does not have.
 * @param {import("@playwright/test").Page} page
 * @param {"с" | "м" | "в" | "л" | "ю" | "ъ" | "б" | "х"} key
 */
export async function pressInRussian(page, key, { control = false } = {}) {
  const [code, windowsVirtualKeyCode] = {
    с: ["KeyC", 67],
    м: ["KeyV", 86],
    в: ["KeyD", 68],
    л: ["KeyK", 75],
    б: ["Comma", 188],
    ю: ["Period", 190],
    х: ["BracketLeft", 219],
    ъ: ["BracketRight", 221],
  }[key];
  const devtools = await page.context().newCDPSession(page);
  for (const type of ["rawKeyDown", "keyUp"]) {
    await devtools.send("Input.dispatchKeyEvent", {
      type,
      key,
      code,
      windowsVirtualKeyCode,
      modifiers: control ? 2 : 0,
    });
  }
  await devtools.detach();
}
