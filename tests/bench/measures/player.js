// The player beside asciinema-player, on one real recording. Each time is taken inside the page.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "@playwright/test";
import playwright from "../../../playwright.config.js";
import { indexed, peakTabMegabytes } from "../../browser/player/steps.js";
import { root, signInPage } from "../../support/index.js";
import { timed } from "../bench.js";
import { servePages } from "../pages.js";

const PEER = "asciinema-player";
const BUNDLE = join(root, "node_modules", PEER, "dist/bundle");
const PEER_PAGE = `<!doctype html><link rel="stylesheet" href="/player.css"><script src="/player.js"></script><main></main>`;
/** As long as a person takes to find the link. */
const SETTLE_MS = 1000;
const PATIENCE = { timeout: 300_000 };

export async function player(bench) {
  const megabytes = bench.size(50, 2);
  const { id } = await bench.recording(megabytes);
  const cast = (await bench.owner.get(`sessions/${id}/recording`)).bytes;
  const site = await servePages({
    "/": { type: "text/html", body: PEER_PAGE },
    "/player.js": join(BUNDLE, "asciinema-player.min.js"),
    "/player.css": join(BUNDLE, "asciinema-player.css"),
    "/session.cast": { type: "application/x-asciicast", body: cast },
  });
  const browser = await bench.browser();
  const [ours, theirs] = await Promise.all([signInPage(browser, bench.gateway, "owner"), browser.newPage()]);
  bench.defer(() => Promise.all([ours.close(), theirs.close(), site.close()]));

  // Each page has its own code loaded, and the other one is idle.
  const openOurs = async () => {
    await theirs.goto("about:blank");
    await ours.goto("/inbox");
    await ours.getByRole("heading", { level: 1 }).waitFor();
    await sleep(SETTLE_MS);
    return ours.evaluate(followLinkToFirstFrame, `/sessions/${id}`);
  };
  const openTheirs = async () => {
    await ours.goto("about:blank");
    await theirs.goto(site.url);
    await sleep(SETTLE_MS);
    return theirs.evaluate(createPeerAndPlay);
  };
  await openOurs();
  await openTheirs();
  const firstFrames = await bench.alternate(bench.size(7, 1), openOurs, openTheirs);

  await openOurs();
  await theirs.goto(site.url);
  await theirs.evaluate(createPeerAndPlay);
  await indexed(ours, PATIENCE);
  const moments = momentsOfOutput(cast, bench.size(30, 4));
  const seeks = await bench.alternate(
    moments.length,
    (round) => ours.evaluate(seekOurs, moments[round]),
    (round) => theirs.evaluate(seekPeer, moments[round]),
  );

  const row = (measure, [tower, samples], ratioAtMost) => ({
    measure,
    unit: "ms",
    tower,
    peer: { name: PEER, samples },
    target: { ratioAtMost },
  });
  return [
    row(`First frame of a ${megabytes} MB recording`, firstFrames, 0.25),
    row("Random seek in it, once indexed", seeks, 1 / 20),
  ];
}

export async function playerGrowth(bench) {
  const row = await bench.compareSizes((megabytes) => readWhole(bench, megabytes));
  return [
    row("Time until the browser has checked the hash", "ms", "hashing"),
    row("Time until the browser has indexed it", "ms", "indexing"),
    row("The tab's peak memory", "MB", "peak", { atMost: 1000 }),
  ];
}

/** Both sides download the recording and hash it as it arrives. */
export async function hash(bench) {
  const megabytes = bench.size(250, 10);
  const { id } = await bench.recording(megabytes);
  const inBrowser = async () => {
    const { browser, hashing } = await openUntilHashed(bench, id);
    await browser.close();
    return hashing;
  };
  const [tower, samples] = await bench.alternate(bench.size(5, 1), inBrowser, () => sha256sum(bench, id));
  return [
    {
      measure: `Hashing a ${megabytes} MB recording in the browser`,
      unit: "ms",
      tower,
      peer: { name: "curl | sha256sum", samples },
      target: { ratioAtMost: 3 },
    },
  ];
}

async function sha256sum({ gateway, owner }, id) {
  const { recording } = await owner.session(id);
  const env = { ...process.env, COOKIE: owner.cookie, URL: `${gateway.url}/api/v1/sessions/${id}/recording` };
  return timed(async () => {
    const { stdout } = await promisify(execFile)("sh", ["-c", 'curl -fsS -b "$COOKIE" "$URL" | sha256sum'], { env });
    if (!stdout.startsWith(recording.sha256)) throw new Error(`sha256sum did not get ${id} whole`);
  });
}

/** In a browser that has done nothing else, so that the peak is this recording's. */
async function openUntilHashed(bench, id) {
  const browser = await chromium.launch(playwright.use.launchOptions);
  bench.defer(() => browser.close());
  const page = await signInPage(browser, bench.gateway, "owner");
  const hashing = await timed(async () => {
    await page.goto(`/sessions/${id}`);
    // A locator would look only twice a second.
    const isPassed = () => document.querySelector("[data-check=recording_hash][data-outcome=passed]") !== null;
    await page.waitForFunction(isPassed, null, { ...PATIENCE, polling: 20 });
  });
  return { browser, page, hashing };
}

async function readWhole(bench, megabytes) {
  const { browser, page, hashing } = await openUntilHashed(bench, (await bench.recording(megabytes)).id);
  const indexing = hashing + (await timed(() => page.locator(".player[data-indexed]").waitFor(PATIENCE)));
  const peak = await peakTabMegabytes(browser);
  await browser.close();
  return { name: `${megabytes} MB recording`, hashing, indexing, peak };
}

/** The times of events spread evenly over the file's bytes, in an order that jumps back and forth. */
function momentsOfOutput(cast, count) {
  const GOLDEN = (Math.sqrt(5) - 1) / 2;
  return Array.from({ length: count }, (_, round) => {
    const line = cast.lastIndexOf("\n", Math.floor((((round + 1) * GOLDEN) % 1) * cast.length)) + 1;
    return Number.parseFloat(cast.toString("utf8", line + 1, line + 20)) || 0;
  });
}

/**
 * From the click, so it includes the session's record, the audit entry and the bucket. The still screen and the
 * terminal each get their text in the animation frame that paints it.
 */
function followLinkToFirstFrame(href) {
  return new Promise((resolve) => {
    const link = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
    const began = performance.now();
    const observer = new MutationObserver(() => {
      if (!document.querySelector(".player-still, .player .xterm-rows")?.textContent.trim()) return;
      resolve(performance.now() - began);
      observer.disconnect();
      document.querySelector(".player-toggle").click();
    });
    observer.observe(document.body, { childList: true, subtree: true });
    link.click();
  });
}

function createPeerAndPlay() {
  return new Promise((resolve) => {
    const began = performance.now();
    const { AsciinemaPlayer } = globalThis;
    const peer = AsciinemaPlayer.create("/session.cast", document.querySelector("main"), { autoPlay: true });
    globalThis.peer = peer;
    peer.addEventListener("playing", () => {
      const elapsed = performance.now() - began;
      peer.pause().then(() => resolve(elapsed));
    });
  });
}

/** Both seeks end when the terminal holds the new screen, which the next animation frame paints. */
function seekOurs(seconds) {
  return new Promise((resolve) => {
    const [player, slider] = [".player", ".timeline input"].map((selector) => document.querySelector(selector));
    const began = performance.now();
    const observer = new MutationObserver(() => {
      if (player.ariaBusy) return;
      resolve(performance.now() - began);
      observer.disconnect();
    });
    observer.observe(player, { attributeFilter: ["aria-busy"] });
    slider.value = Math.round(seconds * 1000);
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

async function seekPeer(seconds) {
  const began = performance.now();
  await globalThis.peer.seek(seconds);
  return performance.now() - began;
}
