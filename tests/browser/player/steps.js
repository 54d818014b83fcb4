import { createWriteStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { expect } from "@playwright/test";
import { scratchFolder } from "../../support/index.js";

/** An asciicast v2 of `[seconds, code, data]` events. A string stands for a line as it is. */
export const cast = (events, { width = 80, height = 24 } = {}) =>
  [{ version: 2, width, height }, ...events]
    .map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`)
    .join("");

/** Gives a file to the page that verifies, which must be open. */
export const choose = (page, content, name = "session.cast") =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType: "", buffer: Buffer.from(content) });

export const screen = (page) => page.locator(".player .xterm-rows");
export const position = (page) => page.getByRole("slider", { name: "Position" });
export const listed = (page) => page.locator(".player-list code");
export const standing = (page) => page.locator("[data-standing]");

/** Waits until the whole recording has been read and indexed. */
export const indexed = (page, options) => expect(page.locator(".player[data-indexed]")).toBeVisible(options);

/** Waits until the screen that a seek leads to is drawn. */
export const drawn = (page) => expect(page.locator(".player")).not.toHaveAttribute("aria-busy");

/** Presses a key in the player, and waits until the screen that it leads to is drawn. */
export async function press(page, key) {
  await position(page).press(key);
  await drawn(page);
}

/** The names of the checks with this outcome. */
export const checks = (page, outcome) => page.locator(`[data-check][data-outcome=${outcome}] strong`);

/** Writes a cast of just under `bytes`: log lines in colour, and then `last`. Gives its path. */
export async function largeCast(bytes, last) {
  const path = join(scratchFolder(), "large.cast");
  const line = "2030-01-31T12:00:00Z \x1b[32mINFO\x1b[0m GET /checkout/8f3a status=200 upstream=cache took=12ms\r\n";
  const data = JSON.stringify(line.repeat(40));
  const count = Math.floor(bytes / (data.length + 20)) - 1;
  function* lines() {
    yield cast([], { width: 120, height: 30 });
    for (let n = 0; n < count; n++) yield `[${(n / 20).toFixed(6)},"o",${data}]\n`;
    yield `${JSON.stringify([count / 20, "o", last])}\n`;
  }
  await pipeline(lines(), createWriteStream(path));
  return path;
}

/** The most memory that any tab of this browser has held, workers included, in MB. */
export async function peakTabMegabytes(browser) {
  const devtools = await browser.newBrowserCDPSession();
  const { processInfo } = await devtools.send("SystemInfo.getProcessInfo");
  await devtools.detach();
  // The process of a tab that was closed may go at any moment.
  const status = ({ id }) => readFile(`/proc/${id}/status`, "utf8").catch(() => "");
  const statuses = await Promise.all(processInfo.filter(({ type }) => type === "renderer").map(status));
  const peaks = statuses.join("").match(/(?<=^VmHWM:\s+)\d+/gm);
  return (Math.max(...peaks) * 1024) / 1e6;
}
