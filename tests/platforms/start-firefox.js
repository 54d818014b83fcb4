#!/usr/bin/env node
// Starts TOWER_FIREFOX for Playwright, and passes WebDriver BiDi between the two. Playwright sets the colour scheme of
// every page with a command that Firefox ESR does not have yet, so that one is answered here.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import WebSocket, { WebSocketServer } from "ws";

const LISTENING = "WebDriver BiDi listening on ";

async function relay(playwright, url) {
  playwright.pause();
  const browser = new WebSocket(url);
  browser.on("message", (data) => playwright.send(String(data))).on("close", () => playwright.close());
  await once(browser, "open");
  playwright.on("message", (data) => {
    const { id, method } = JSON.parse(data);
    if (method !== "emulation.setMediaFeaturesOverride") browser.send(String(data));
    else playwright.send(JSON.stringify({ type: "success", id, result: {} }));
  });
  playwright.resume();
}

const firefox = spawn(process.env.TOWER_FIREFOX, process.argv.slice(2), { stdio: ["ignore", "inherit", "pipe"] });
firefox.on("exit", (code) => process.exit(code ?? 1));
for await (const line of createInterface(firefox.stderr)) {
  if (!line.startsWith(LISTENING)) {
    console.error(line);
    continue;
  }
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  server.on("connection", (socket, { url }) => relay(socket, line.slice(LISTENING.length) + url));
  await once(server, "listening");
  console.error(`${LISTENING}ws://127.0.0.1:${server.address().port}`);
}
