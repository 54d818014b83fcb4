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

/** An event that says what a session ran. */
export const traced = (seconds, type, fields) => [seconds, "t", JSON.stringify({ type, ...fields })];

/** Gives a file to the page that verifies, which must be open. */
export const choose = (page, content, name = "session.cast") =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType: "", buffer: Buffer.from(content) });

export const screen = (page) => page.locator(".player .xterm-rows");
export const position = (page) => page.getByRole("slider", { name: "Position" });
export const listed = (page) => page.locator(".player-list > li > button code");
export const programs = (page) => page.locator(".player-programs code");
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

/** The font's size in a terminal's frame, and whether the frame shows the middle of the last `text` in it. */
export const fontSize = (frame) =>
  frame.locator(".xterm-rows").evaluate((rows) => Number.parseFloat(globalThis.getComputedStyle(rows).fontSize));
export const isInView = (frame, text) =>
  frame.evaluate((frame, text) => {
    const nodes = frame.ownerDocument.createTreeWalker(frame.querySelector(".xterm-rows"), 4);
    const range = frame.ownerDocument.createRange();
    while (nodes.nextNode()) {
      const at = nodes.currentNode.data.lastIndexOf(text);
      if (at < 0) continue;
      range.setStart(nodes.currentNode, at);
      range.setEnd(nodes.currentNode, at + text.length);
    }
    const [{ x, y, width, height }, box] = [range.getBoundingClientRect(), frame.getBoundingClientRect()];
    const [across, down] = [x + width / 2, y + height / 2];
    return width > 0 && across > box.left && across < box.right && down > box.top && down < box.bottom;
  }, text);

/** Each word on a screen: how it looks, and where it is in the player's frame. */
export const words = (screen) =>
  screen.evaluate((screen) => {
    const frame = screen.closest(".player-screen").getBoundingClientRect();
    return [...screen.querySelectorAll(":scope > div > *")].flatMap((span) => {
      const { color, fontWeight, fontSize, fontFamily } = globalThis.getComputedStyle(span);
      return [...span.textContent.matchAll(/\S+/g)].map(({ 0: word, index }) => {
        const range = screen.ownerDocument.createRange();
        range.setStart(span.firstChild, index);
        range.setEnd(span.firstChild, index + word.length);
        const { x, y } = range.getBoundingClientRect();
        return { look: { word, color, fontWeight, fontSize, fontFamily }, x: x - frame.x, y: y - frame.y };
      });
    });
  });

/** Drags a finger over the middle of an element, which scrolls it by `x` and `y`. */
export async function swipe(locator, x, y) {
  await locator.scrollIntoViewIfNeeded();
  const box = await locator.boundingBox();
  const devtools = await locator.page().context().newCDPSession(locator.page());
  const touch = (type, touchPoints) => devtools.send("Input.dispatchTouchEvent", { type, touchPoints });
  const at = (share) => [
    { x: box.x + box.width / 2 - x * (share - 0.5), y: box.y + box.height / 2 - y * (share - 0.5) },
  ];
  await touch("touchStart", at(0));
  for (let step = 1; step <= 10; step++) await touch("touchMove", at(step / 10));
  // The finger rests before it lifts. Otherwise the screen glides on, and the next tap only stops it.
  await locator.page().waitForTimeout(200);
  await touch("touchEnd", []);
  await devtools.detach();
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
