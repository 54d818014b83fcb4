// The live terminal in a real browser.
import { fillQuota } from "../cluster/modes/stage.js";
import { kubeGet, kubectl, sha256, signIn, tcpProxy, until } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { button, end, enter, fillRequest, link, prompt, run } from "./screens/steps.js";
import { pressInRussian, screen, sendRequest, sessionStatus } from "./screens/steps.js";

async function openShell({ newApp, visit }) {
  const app = await newApp();
  const page = await visit("owner", app.path);
  const id = await sendRequest(
    await fillRequest(page, app.pod, { tick: ["Hold the app in the copy"] }),
    "Start session",
  );
  await prompt(page);
  return { id, page };
}

async function paste(page, text) {
  await page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await page.keyboard.press("Control+V");
}

test("the terminal does what a terminal should, and comes back as it stood", async ({ gateway, newApp, visit }) => {
  test.slow();
  const { id, page } = await openShell({ newApp, visit });

  await test.step("it follows the window's size", async () => {
    const size = async () => (await run(page, "stty size")).split(" ").map(Number);
    const [rows, cols] = await size();
    expect(rows).toBe(await screen(page).locator("> div").count());
    await page.setViewportSize({ width: 900, height: 900 });
    await expect(screen(page).locator("> div")).not.toHaveCount(rows);
    const [moreRows, fewerCols] = await size();
    expect([moreRows > rows, fewerCols < cols]).toEqual([true, true]);
  });

  await test.step("any UTF-8 goes in and comes out", async () => {
    expect(await run(page, "echo naïve 東京 🗼")).toBe("naïve 東京 🗼");
  });

  await test.step("a large paste arrives whole, and one over the limit not at all", async () => {
    const text = Array.from({ length: 30_000 }, (_, n) => `line ${n} é 東京\n`).join("");
    await enter(page, "stty -echo; echo rea''dy; sha256sum; stty echo");
    await expect(screen(page)).toContainText("ready");
    await paste(page, `${"x".repeat(1023)}\n`.repeat(8 * 1024 + 1));
    await expect(page.getByText("That paste is over 8 MB, so none of it was sent.")).toBeVisible();
    await paste(page, text);
    await expect(page.getByText("That paste is over")).toBeHidden();
    await expect(page.locator(".xterm textarea")).toHaveValue("");
    await page.keyboard.press("Control+D");
    await expect(screen(page)).toContainText(RegExp(`${sha256(text)}.*\\$`));
  });

  await test.step("Ctrl-C copies a selection, and otherwise stops a flood", async () => {
    await run(page, "clear; echo copy$((6 * 7))me");
    const { x, y } = await until("the word's place", () => screen(page).getByText("copy42me").boundingBox());
    await page.mouse.dblclick(x + 10, y + 8);
    await page.keyboard.press("Control+C");
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe("copy42me");
    await enter(page, "yes flo''od");
    // Until no earlier prompt is left. A flooded page on a busy machine is slow to answer.
    await expect(screen(page)).toHaveText(/^floodflood[^$]*$/, { timeout: 120_000 });
    await page.keyboard.press("Control+C");
    await prompt(page);
  });

  await test.step("the same keys work under a Russian layout", async () => {
    await page.evaluate(() =>
      navigator.clipboard.writeText("clear; echo copy$((6 * 7))me; echo rea''dy; cat; echo ou''t"),
    );
    await pressInRussian(page, "м", { control: true });
    await expect(screen(page)).toContainText("ou''t");
    await page.keyboard.press("Enter");
    await expect(screen(page)).toContainText("ready");
    const { x, y } = await until("the word's place", () => screen(page).getByText("copy42me").boundingBox());
    await page.mouse.dblclick(x + 10, y + 8);
    await pressInRussian(page, "с", { control: true });
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe("copy42me");
    // Had that interrupted it, the rest of the line would not run.
    await pressInRussian(page, "в", { control: true });
    await expect(screen(page)).toContainText(/readyout.*\$/);
  });

  await test.step("output cannot act on the page", async () => {
    const escapes = String.raw`\033]52;c;ZXZpbA==\007\033]0;evil\007\033]8;;http://localhost\007x\033]8;;\007\033[2000000000b`;
    const title = await page.title();
    await run(page, `printf '${escapes}\\n'`);
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("copy42me");
    expect(await page.title()).toBe(title);
  });

  const isSameShell = async (page) => {
    await expect(sessionStatus(page).getByText("Connected", { exact: true })).toBeVisible();
    await expect(screen(page)).toContainText("mark-42");
    expect(await run(page, "echo $KEPT")).toBe("42");
  };
  await run(page, "clear; KEPT=42; echo mark-$KEPT");

  await test.step("it reconnects after the gateway restarts, and after a reload", async () => {
    await gateway.stop();
    await expect(page.getByText("The connection dropped.")).toBeVisible();
    await gateway.start();
    await isSameShell(page);
    await page.reload();
    await isSameShell(page);
  });

  await test.step("a second tab takes over, and the first can take it back", async () => {
    const second = await page.context().newPage();
    await second.goto(page.url());
    await isSameShell(second);
    await button(page, "Connect here").click();
    await isSameShell(page);
    await expect(second.getByText("This terminal is now open in another tab.")).toBeVisible();
    await second.close();
  });

  await test.step("F6 leads to the controls, and it extends once", async () => {
    await expect(page.getByRole("timer")).toHaveText(/^1[0-4]:\d\d left/);
    // Past the tier, the link to the record and the mode.
    for (const key of ["F6", "Tab", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await expect(page.getByRole("timer")).toHaveText(/^2\d:\d\d left/);
    await expect(button(page, "Extend 14 min")).toHaveAccessibleDescription("This session has had its one extension.");
    await prompt(page);
  });

  await test.step("exit ends it, with no offer to reconnect", async () => {
    await enter(page, "exit");
    await expect(page.getByText(/^The shell exited with status \d+\.$/)).toBeVisible();
    await expect(button(page, "Connect here")).toHaveCount(0);
    await expect(screen(page)).toContainText("mark-42");
    const client = await signIn(gateway, "owner");
    expect((await client.settled(id)).recording.complete).toBe(true);
    await page.reload();
    await page.waitForURL(`/sessions/${id}`);
  });
});

test("while a copy waits for a node, the page has the scheduler's words", async ({ newApp, visit }) => {
  const app = await newApp({ podSpec: { nodeSelector: { disk: "none" } }, wait: false });
  const pod = await until("the pod", async () => (await kubeGet(app.cluster, ["pods", "-n", app.namespace])).items[0]);
  const page = await visit("owner", app.path);
  await sendRequest(await fillRequest(page, pod.metadata.name), "Start session");
  await expect(page.getByText(/^Starting the copy of the pod… Unschedulable: 0\/1 nodes are available/)).toBeVisible();
  await end(page);
});

test("an approved start that gave no shell is tried again with one click", async ({ gateway, newApp, visit }) => {
  const app = await newApp({ cluster: "prod" });
  await fillQuota(app, app.pods.length);
  const page = await visit("owner", app.path);
  const failed = await sendRequest(await fillRequest(page, app.pod), "Request approval");
  await (await signIn(gateway, "teammate")).act(failed, "approve");
  await button(page, "Start session").click();
  await expect(page.getByRole("status").filter({ hasText: "The session failed to start" })).toContainText(
    "exceeded quota",
  );
  await expect(button(page, "Start again")).toBeEnabled();
  await audit(page, "start-again");

  await kubectl(app.cluster, ["delete", "quota", "full", "-n", app.namespace]);
  await button(page, "Start again").click();
  await prompt(page);
  expect(await run(page, "id -u")).toBe("65532");
  await end(page);
  await link(page, "Open the record").click();
  await link(page, "It gave no shell").click();
  await expect(page).toHaveURL(`/sessions/${failed}`);
  await expect(link(page, "Open the next try")).toBeVisible();
});

test("no key is lost or doubled when a load balancer cuts the socket, or the gateway restarts", async ({
  gateway,
  newApp,
  visit,
}) => {
  const balancer = await tcpProxy(gateway.url);
  gateway.url = `http://localhost:${balancer.port}`;
  await gateway.restart({ public_url: gateway.url });
  const { page } = await openShell({ newApp, visit });
  const reconnected = () => expect(page.getByText("The connection dropped.")).toHaveCount(0);
  await page.keyboard.type("echo 0");

  // These keys are sent, and never arrive.
  balancer.stall();
  await page.keyboard.type("123");
  balancer.cut();
  await expect(page.getByText("What you type is kept for 15 seconds.")).toBeVisible();
  await page.keyboard.type("456");
  balancer.restore();
  await reconnected();

  // These arrive, and the socket is cut before or after they are confirmed.
  await page.keyboard.type("789");
  await gateway.stop();
  await page.keyboard.type("abc");
  await gateway.start();
  await page.keyboard.type(" | tr 0 =\n");
  await expect(screen(page).getByText(/^=/)).toHaveText("=123456789abc");
  balancer.close();
});

test.describe(() => {
  test.use({ config: { times: { idle: 20, checkpoint: 1 } } });

  test("it shows the checkpoints, waits for one command if asked, and warns before it ends an idle session", async ({
    newApp,
    visit,
  }) => {
    const { page } = await openShell({ newApp, visit });
    await expect(button(page, "Put off idle limit")).toHaveAccessibleDescription(
      "This works while a command is running.",
    );
    // The command outlasts the idle limit.
    await enter(page, "sleep 24; echo sl''ept");
    await button(page, "Wait for this command").click();
    await expect(sessionStatus(page)).toContainText("No idle limit until this command ends");
    await expect(screen(page)).toContainText("slept");
    await expect(sessionStatus(page)).not.toContainText("No idle limit");
    await page.keyboard.press("Enter");
    await Promise.all([
      expect(sessionStatus(page)).toContainText("Recording, all stored"),
      expect(page.getByText("Nothing has been typed for a while.")).toBeVisible(),
    ]);
    await expect(page.getByText(/^The session ended because nothing was typed for \d+ seconds\.$/)).toBeVisible();
  });
});
