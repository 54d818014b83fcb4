// Ctrl-C to prompt under `yes`, in Chromium: Tower's terminal page, beside the same xterm.js on ttyd.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, lab, root, signInPage, uniqueName, until } from "../../support/index.js";
import { spawnServer } from "../../support/process.js";
import { servePages } from "../pages.js";

const XTERM = join(root, "frontend/node_modules/@xterm/xterm");
const NOBODY = "65534";
/** Long enough to fill every buffer between the shell and the screen. */
const FLOOD_MS = 1000;

export async function interrupt(bench) {
  const browser = await bench.browser();
  const tower = await signInPage(browser, bench.gateway, "owner", `/sessions/${await bench.session()}/terminal`);
  bench.defer(() => tower.close());
  await prompt(tower);

  const ttyd = await browser.newPage();
  bench.defer(() => ttyd.close());
  await ttyd.goto(await startTtyd(bench, await tower.locator(".xterm-rows > div").count()));
  await prompt(ttyd);

  const [times, samples] = await bench.alternate(bench.size(5, 1), ...[tower, ttyd].map((page) => () => once(page)));
  const peer = { name: "ttyd", samples };
  return [{ measure: "Ctrl-C to prompt under yes", unit: "ms", tower: times, peer, target: { ratioAtMost: 0.5 } }];
}

const prompt = (page) => page.locator(".xterm-rows", { hasText: /\$(?!TMPDIR)/ }).waitFor({ timeout: 120_000 });

/** Timed in the page: from the key's own timestamp, which counts its wait for a busy tab, to the prompt's drawing. */
async function once(page) {
  await page.locator(".xterm-helper-textarea").focus();
  await page.keyboard.type("yes\n");
  await page.locator(".xterm-rows", { hasNotText: "$" }).waitFor();
  await page.evaluate(() => {
    const rows = document.querySelector(".xterm-rows");
    let pressed;
    addEventListener("keydown", ({ key, timeStamp }) => key === "c" && (pressed = timeStamp), true);
    window.interrupted = new Promise((resolve) => {
      new MutationObserver((_, observer) => {
        if (!rows.textContent.includes("$")) return;
        observer.disconnect();
        resolve(performance.now() - pressed);
      }).observe(rows, { childList: true, subtree: true, characterData: true });
    });
  });
  await sleep(FLOOD_MS);
  await page.keyboard.press("Control+c");
  await prompt(page);
  return page.evaluate(() => window.interrupted);
}

/** Its shell runs on this machine: as nobody, on loopback, at a path that only this run knows, for one client. */
async function startTtyd(bench, rows) {
  const [port, path] = [await freePort(), `/${uniqueName("")}${uniqueName("")}`];
  const flags = ["-i", "127.0.0.1", "-p", port, "-b", path, "-u", NOBODY, "-g", NOBODY, "-w", "/", "--once", "-W"];
  const env = { PATH: process.env.PATH };
  const server = spawnServer(join(lab.bin, "ttyd"), [...flags.map(String), "/bin/sh"], { env, stdio: "ignore" });
  bench.defer(() => server.kill());
  await until("ttyd", () => fetch(`http://127.0.0.1:${port}${path}/token`).catch(() => false));
  const pages = await servePages({
    "/": join(import.meta.dirname, "ttyd.html"),
    "/xterm.js": join(XTERM, "lib/xterm.mjs"),
    "/xterm.css": join(XTERM, "css/xterm.css"),
  });
  bench.defer(pages.close);
  return `${pages.url}/?${new URLSearchParams({ socket: `ws://127.0.0.1:${port}${path}/ws`, rows })}`;
}
