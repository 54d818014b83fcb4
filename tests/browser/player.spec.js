// The player's controls, and files that are damaged, hostile or huge. They are opened from disk, on the Verify page.
import { readFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { root, signInPage, startGateway } from "../support/index.js";
import {
  cast,
  choose,
  drawn,
  fontSize,
  indexed,
  isInView,
  largeCast,
  listed,
  peakTabMegabytes,
  position,
  press,
  programs,
  screen,
  standing,
  swipe,
  traced,
  words,
} from "./player/steps.js";
import { audit } from "./screens/audit.js";

const SESSION = cast([
  [0.1, "o", "~ $ "],
  [10, "i", "cat to\t"],
  [10.1, "o", "cat token.txt "],
  [11, "i", "\r"],
  [11.1, "o", "\r\n\x1b[31ms3cr3t\x1b[m <img src=x>\r\n\x1b[H\x1b[J~ $ "],
  [600, "i", "login\r"],
  [600.1, "o", "login\r\nPassword: "],
  [602, "i", "hunter2\r"],
  [602.1, "o", "\r\nwelcome\r\n~ $ "],
  [3600, "i", "\x1b[A\x1b[A"],
  [3600.1, "o", "cat token.txt"],
  [3601, "i", "\r"],
  [3601.1, "o", "\r\nthe end\r\n~ $ "],
]);

const TITLE = "Verify evidence · Tower";

let gateway, page, errors;

// With reduced motion the player waits for Play.
test.use({ viewport: { width: 1280, height: 800 }, contextOptions: { reducedMotion: "reduce" } });

test.beforeAll(async () => (gateway = await startGateway()));

// Each test has a page of its own, since leaving one breaks off its downloads, and that is an error in its console.
test.beforeEach(async ({ page: fresh }) => {
  const own = [];
  [page, errors] = [fresh, own];
  page.on("pageerror", (error) => own.push(error.message));
  page.on("console", (message) => message.type() === "error" && own.push(message.text()));
  await signInPage(page, gateway, "auditor", "/verify");
  await expect(page).toHaveTitle(TITLE);
});

test.afterEach(() => expect(errors).toEqual([]));

test.afterAll(() => gateway?.stop());

async function open(content) {
  await choose(page, content);
  await indexed(page);
}

const at = (time) => expect(position(page)).toHaveAttribute("aria-valuetext", RegExp(`^${time} of`));

test("an hour with long pauses plays by itself in seconds, stops at its end, and plays again", async () => {
  await page.emulateMedia({ reducedMotion: "no-preference" });
  await open(SESSION);
  await page.getByLabel("Speed").selectOption("8×");
  await expect(screen(page)).toContainText("the end");
  await at("1:00:01");
  await expect(standing(page)).toHaveText("Not verified");

  await page.getByLabel("Skip pauses").uncheck();
  await page.getByRole("button", { name: "Play", exact: true }).click();
  // Anywhere in the first long pause.
  await at("(0:1[2-9]|0:[2-5]\\d|[1-9]:\\d\\d)");
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(screen(page)).toHaveText("~ $");
});

test("the keyboard and the timeline seek in both directions", async () => {
  await open(SESSION);
  for (const [key, time, shown] of [
    ["End", "1:00:01", /the end/],
    ["5", "30:00", /welcome~ \$ *$/],
    ["Shift+ArrowLeft", "29:30", /welcome/],
    ["[", "10:00", /^~ \$ login *$/],
    ["Home", "0:00", /^~ \$ *$/],
    ["ArrowRight", "0:05", /^~ \$ *$/],
    [".", "0:10", /^~ \$ cat token.txt *$/],
    [",", "0:00", /^~ \$ *$/],
    ["]", "0:11", /^~ \$ cat token.txt *$/],
  ]) {
    await press(page, key);
    await at(time);
    await expect(screen(page), key).toHaveText(shown);
  }
  await press(page, "-");
  await expect(page.getByLabel("Speed")).toHaveValue("0.5×");

  const { width } = await position(page).boundingBox();
  await position(page).click({ position: { x: width / 4, y: 20 } });
  await at("1[45]:\\d\\d");
  await expect(page.locator(".timeline-tip")).toContainText("login");

  await press(page, "f");
  await expect(page.locator(".player:fullscreen")).toBeVisible();
  await page.getByRole("button", { name: "Full screen" }).click();
  await expect(page.locator(".player:fullscreen")).toHaveCount(0);
  // Or the rest would be over in seconds.
  await page.getByLabel("Skip pauses").uncheck();
  await press(page, "Space");
  await expect(page.getByRole("button", { name: "Pause" })).toBeVisible();
});

test("the outline has what the screen showed, and keystrokes stay hidden until asked for", async () => {
  await audit(page, "verify");
  await open(SESSION);
  await expect(listed(page)).toHaveText(["cat token.txt", "login", "cat token.txt"]);
  await page.getByRole("searchbox").focus();
  for (const key of ["Tab", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await expect(screen(page)).toContainText("welcome");
  expect(await page.content()).not.toContain("hunter2");

  await page.getByLabel("Raw keystrokes").check();
  await expect(listed(page)).toHaveText(["cat to⇥⏎", "login⏎", "hunter2⏎", "↑↑⏎"]);
});

test("search finds what was cleared in the same instant, and the transcript has it", async () => {
  await open(SESSION);
  await press(page, "/");
  await page.keyboard.type("S3CR3T");
  await expect(listed(page)).toHaveText(["s3cr3t <img src=x>"]);
  await page.keyboard.press("Enter");
  await expect(screen(page)).toContainText("s3cr3t <img src=x>");
  await at("0:11");
  await expect(page.locator(".player img")).toHaveCount(0);
  await audit(page, "player-search");

  await page.getByRole("searchbox").fill("hunter2");
  await expect(page.getByText("No hits")).toBeVisible();

  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Transcript" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toBe(
    "~ $ cat token.txt\ns3cr3t <img src=x>\n~ $ login\nPassword:\nwelcome\n~ $ cat token.txt\nthe end\n~ $\n",
  );
});

test("the recorded size holds at each moment, also in a narrow window", async () => {
  await page.setViewportSize({ width: 700, height: 800 });
  const wide = `${"-".repeat(195)}right`;
  const v3 = [{ version: 3, term: { cols: 200, rows: 50 } }, [1, "o", wide], [9, "r", "80x24"], [1, "o", "\x1bcsmall"]];
  await open(v3.map((line) => JSON.stringify(line)).join("\r\n"));
  const rows = screen(page).locator("> div");
  await press(page, "End");
  await expect(rows).toHaveCount(24);
  await expect(rows.first()).toHaveText("small");
  await press(page, "Home");
  await expect(rows).toHaveCount(50);
  await expect(rows.first()).toHaveText(wide);
  await page.getByLabel("Fit to window").check();
  const width = async (selector) => (await page.locator(selector).boundingBox()).width;
  await expect.poll(() => width(".xterm-screen")).toBeLessThanOrEqual(await width(".player-screen"));
});

test("a screen that does not fit keeps a readable font, and pans to the cursor, to a hit and by hand", async () => {
  const rows = ["top-left".padEnd(170) + "top-right", ...Array(47).fill("."), "~ $ cursor"];
  await open(cast([[1, "o", rows.join("\r\n")]], { width: 180, height: 50 }));
  const frame = page.locator(".player-screen");
  const shows = (text, shown = true) => expect.poll(() => isInView(frame, text), text).toBe(shown);
  await shows("cursor");
  await shows("top-left", false);
  expect(await fontSize(frame)).toBe(12);
  await expect(page.getByRole("button", { name: "Play", exact: true })).toBeInViewport({ ratio: 1 });

  await frame.hover();
  await page.mouse.wheel(0, -2000);
  await shows("top-left");
  await frame.click();
  for (let presses = 0; presses < 20; presses++) await page.keyboard.press("ArrowRight");
  await shows("top-right");
  await press(page, "End");
  await shows("cursor");

  await page.setViewportSize({ width: 390, height: 844 });
  await page.getByRole("searchbox").fill("top-right");
  await listed(page).click();
  await shows("top-right");
  expect(await fontSize(frame)).toBe(12);
  await swipe(frame, -250, 0);
  await shows("top-right", false);
  await audit(page, "player-panned");

  await press(page, "End");
  await page.getByLabel("Fit to window").check();
  for (const text of ["top-left", "top-right", "cursor"]) await shows(text);
});

test("the first screen shows before the terminal has arrived, and just as the terminal then draws it", async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/\/assets\/xterm-[0-9a-f]+\.js$/, (route) => released.then(() => route.continue()));
  await page.reload();
  const rows = ["plain <b>x</b>  \x1b[31mred \x1b[1mbright \x1b[39mbold\x1b[m", "", `${"-".repeat(74)} right`, "~ $ "];
  await choose(page, cast([[1, "o", rows.join("\r\n")]]));
  const still = page.locator(".player-still");
  await expect(still).toContainText("plain <b>x</b>");
  const early = await words(still);
  expect(early.map(({ look }) => look.word)).toEqual(expect.arrayContaining(["red", "bright", "right", "$"]));

  release();
  await drawn(page);
  await expect(still).toHaveCount(0);
  const late = await words(screen(page));
  expect(early.map(({ look }) => look)).toEqual(late.map(({ look }) => look));
  for (const [n, { x, y }] of late.entries()) expect(Math.hypot(x - early[n].x, y - early[n].y)).toBeLessThan(1);
});

test("a mark of no width takes no cell, and a narrowed screen gets its rows back", async () => {
  const lines = ["cafe\u0301 status 500\x1b[13G200", "a second row that wraps", "~ $ "].join("\r\n");
  const events = [
    [1, "o", lines],
    [2, "r", "8x3"],
    [3, "r", "30x3"],
  ];
  await open(cast(events, { width: 30, height: 3 }));
  await press(page, "End");
  await expect(screen(page).locator("> div")).toHaveText(["cafe\u0301 status 200", "a second row that wraps", "~ $"]);
});

test("an outline of a shell that reported nothing says that it is a guess", async () => {
  await open(readFileSync(`${root}/shared/playback/casts/ash.cast`));
  await expect(page.getByText("Guessed from the screen")).toBeVisible();
  await expect(listed(page)).toContainText(["curl -s $URL", "rm -v a.db", "echo done", "cat <<EOF $ not run EOF"]);
  await audit(page, "player-guessed");
});

test("the outline has each command's status and programs, and one program shows among 100,000", async () => {
  const run = (time, command, ...args) => traced(time, "program", { command, pid: 9, path: `/bin/${args[0]}`, args });
  const command = (time, id, text) => [[time, "o", `~ $ ${text}\r\n`], traced(time, "command", { id, shell: 1, text })];
  const loop = Array.from({ length: 100_000 }, (_, n) => run(3 + n / 100, 2, n === 250 ? "psql" : "stat", `f${n}`));
  await open(
    cast([
      traced(0, "start", { version: 1 }),
      ...command(1, 1, "echo aWQ= | base64 -d | sh"),
      ...[["base64", "-d"], ["sh"], ["id", "<img src=x>"]].map((args) => run(1, 1, ...args)),
      traced(2, "finished", { command: 1, status: 0 }),
      ...command(3, 2, "xargs -n1 stat <files"),
      ...loop,
      traced(1003, "omitted", { command: 2, path: "/bin/stat", count: 5000 }),
      traced(1004, "finished", { command: 2, status: 123 }),
    ]),
  );
  await expect(listed(page)).toHaveText(["echo aWQ= | base64 -d | sh", "xargs -n1 stat <files"]);
  await expect(page.locator(".player-list > li > button small")).toHaveText(["exit 0", "exit 123"]);
  await expect(page.getByText("2 commands, 2 programs that no command names")).toBeVisible();
  await expect(page.getByText("Guessed from the screen")).toBeHidden();
  await expect(programs(page)).toHaveText(["base64 -d", "sh", "id '<img src=x>'", "stat f0", "psql f250", "stat"]);
  await expect(page.locator("li[data-unnamed] code")).toHaveText(["id '<img src=x>'", "psql f250"]);
  await expect(page.getByText("5000 more, only counted")).toBeVisible();
  await audit(page, "player-programs");

  // Down through the first command's programs and the second command, to its count.
  await page.getByRole("searchbox").focus();
  for (const key of ["Tab", ...Array(6).fill("ArrowDown"), "ArrowUp"]) await page.keyboard.press(key);
  await expect(page.getByRole("button", { name: "105000 programs, 1 not in the command, 5000 only" })).toBeFocused();
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Show 101 to 200" }).click();
  await expect(programs(page)).toHaveCount(103);
  await page.getByRole("button", { name: "stat f100", exact: true }).click();
  await at("0:04");

  await page.getByRole("searchbox").fill("f99999");
  await page.getByRole("button", { name: "stat f99999 program" }).click();
  await drawn(page);
  await at("16:42");
});

test("a damaged file plays what is valid and names the line, and others are refused by name", async () => {
  const one = [1, "o", "one "];
  for (const [content, problem, shown] of [
    [`${cast([one])}[2,"o","cu`, "Line 3 is cut short.", "one"],
    [cast([one, "oops", [2, "o", "two"]]), "Line 3 is not an event", "one two"],
    [cast([one, [2, "o", "x".repeat(9 << 20)], [3, "o", "two"]]), "Line 3 is longer than 8 MiB.", "one two"],
    [cast([]), "Line 1 is a header that no event follows.", ""],
  ]) {
    await choose(page, content);
    await expect(page.getByText(`This recording is damaged. ${problem}`)).toBeVisible();
    await press(page, "End");
    await expect(screen(page)).toHaveText(shown);
  }
  for (const [content, refusal] of [
    [JSON.stringify({ version: 1, width: 80, height: 24, stdout: [] }, null, 2), "This is asciicast v1"],
    ["", "The file is empty."],
    ["<html>", "Line 1 is not an asciicast header."],
  ]) {
    await choose(page, content);
    await expect(page.getByRole("alert")).toContainText(refusal);
    await expect(page.locator(".player")).toBeHidden();
  }
});

test("a hostile file cannot act on the page or hang it", async () => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText("mine"));
  const escapes = "\x1b]52;c;dGhlaXJz\x07\x1b]0;theirs\x07\x1b]8;;/health\x07a link\x1b]8;;\x07\x1b[6n\r\n";
  const endless = "\x1b[2147483647b\x1b[2147483647S\x1b#8\x1bc".repeat(200_000);
  const events = [[1, "o", escapes], ...[2, 3, 4].map((time) => [time, "o", endless.slice(0, 4 << 20)])];
  await choose(page, cast(events, { width: 4e9, height: 4e9 }));

  await expect(page.getByText("Line 1 asks for a larger terminal")).toBeVisible();
  await expect(screen(page)).toHaveText("a link");
  await page.locator(".xterm-screen").click({ position: { x: 4, y: 1 } });
  await position(page).press("End");
  await expect(page.getByText("Reading the recording…")).toBeVisible();
  await press(page, "Home");
  await page.getByRole("searchbox").fill("a link");
  await expect(page.getByText("1 hit so far")).toBeVisible();
  expect([await page.title(), new URL(page.url()).pathname]).toEqual([TITLE, "/verify"]);
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("mine");

  // The home page keeps no spare worker.
  await page.getByRole("link", { name: "Home" }).click();
  await expect.poll(() => page.workers().length).toBe(0);
});

test("a recording at the size limit reaches its last event in under 1 GB", async ({ browser }) => {
  test.slow();
  await page.locator("input[type=file]").setInputFiles(await largeCast(256 << 20, "the very last event"));
  await expect(screen(page)).toContainText("GET /checkout");
  await position(page).press("End");
  await expect(screen(page)).toContainText("the very last event", { timeout: 600_000 });
  await page.getByRole("searchbox").fill("very last");
  await expect(listed(page)).toHaveText(["the very last event"]);
  expect(await peakTabMegabytes(browser)).toBeLessThan(1000);
});
