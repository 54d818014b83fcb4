// `kubectl tower` on a real pseudo-terminal, beside a real browser.
import { once } from "node:events";
import { mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Cli } from "../support/cli.js";
import { kubectl, postgresDatabase, sha256, signIn, startGateway, tryRun, until } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { button } from "./screens/steps.js";

const REASON = ["--reason", "Checkout answers 502"];
const COMMAND_KEY = "\x1d";
/** One line on standard error, and nothing else. */
const failure = (words) => ({ code: 1, stdout: "", stderr: expect.stringMatching(`^error: .*${words}.*\n$`) });
const as = async (gateway, account) => Cli.signedInAs(await signIn(gateway, account));

test("a Flight session goes from login to exit 3, over a resize and a restart", async ({ gateway, newApp, visit }) => {
  const [cli, starting] = [new Cli(), newApp({ cluster: "prod" })];
  await test.step("login is confirmed in the browser", async () => {
    const login = await cli.open("login", gateway.url);
    const [, code] = await login.waitFor(/code there: (\S+)\n/);
    const page = await visit("owner", new URL(await cli.openedLink()).pathname);
    const field = page.getByLabel("The code that your terminal shows");
    await field.fill("AAAA-AAAA");
    await button(page, "Sign in the terminal").click();
    await expect(page.getByText("not the one that the terminal shows")).toBeVisible();
    await audit(page, "cli-login");
    expect(await cli.run("queue")).toEqual(failure("Run `kubectl tower login URL`"));
    await field.fill(code);
    await field.press("Enter");
    await expect(page.getByText("The terminal is signed in.")).toBeVisible();
    expect((await login.exited()).code).toBe(0);
    expect(statSync(cli.signInFile).mode & 0o777).toBe(0o600);
  });

  const [app, owner] = await Promise.all([starting, signIn(gateway, "owner")]);
  // It names no server and no user: the client needs neither.
  const contexts = `contexts:\r\n- name: prod\r\n  context: {namespace: ${app.namespace}}\r\n`;
  writeFileSync(join(cli.home, ".kube/config"), `\ufeffcurrent-context: prod\r\n${contexts}`);
  const approver = await visit("teammate");
  const shell = await cli.open("debug", "-it", "deploy/api", "--download", ...REASON);
  const [, link, id] = await shell.waitFor(/Can approve: .*teammate.*\nSend them (\S+\/sessions\/(\w+))\n/i);
  const { exposure, ...requested } = await owner.session(id);
  expect(requested).toMatchObject({ state: "requested", tier: "flight", target: { name: app.pod }, container: "app" });
  expect(exposure.length).toBeGreaterThan(0);
  for (const { text } of exposure) expect(shell.text).toContain(text);

  await kubectl("prod", ["delete", "pod", app.pod, "-n", app.namespace]);
  const [replacement] = await app.ready();
  shell.type("echo typed-too-early\r");
  await approver.goto(link);
  await button(approver, "Approve").click();
  await shell.prompt();
  expect(shell.text).toContain(`The approved pod is gone. Starting on ${replacement}`);
  expect(await shell.stty("-a")).toMatch(/-icanon .*-echo /);
  expect(await shell.run("stty size")).toBe("30 100");
  await shell.stty("cols", "132", "rows", "43");
  await until("the new size", async () => (await shell.run("stty size")) === "43 132");

  await test.step("a restart neither loses nor repeats output or keys", async () => {
    // More than the window for output, so it stalls unless the client acknowledges.
    expect((await shell.run("seq 70000")).split("\n")).toHaveLength(70_000);
    shell.type("(for n in $(seq 20); do echo tick-$n; sleep 0.1; done; echo do''ne) & wait\r");
    await shell.waitFor(/tick-2\n/);
    await gateway.kill();
    await shell.waitFor(/connection is lost/);
    // A stand-in for an ingress that has no gateway behind it.
    const ingress = createServer((_, reply) => reply.writeHead(404, { connection: "close" }).end("no route"));
    ingress.listen(Number(new URL(gateway.url).port), "127.0.0.1");
    await once(ingress, "request");
    await once(ingress.close(), "close");
    await gateway.start();
    await shell.waitFor(/Reconnected[^]*\ndone\n/);
    expect(await shell.run("echo $((6 * 7))")).toBe("42");
  });
  const ticks = Array.from({ length: 20 }, (_, n) => `tick-${n + 1}`);
  expect([...new Set(shell.text.match(/tick-\d+/g))]).toEqual(ticks);
  expect(shell.text.match(/^69999$/gm)).toHaveLength(1);

  await test.step("cp shows its progress and checks the hash", async () => {
    const [hash] = (await shell.run("head -c 300000 /dev/urandom | tee /tmp/heap | sha256sum")).split(" ");
    const folder = join(cli.home, "saved");
    mkdirSync(folder);
    expect(await cli.run("cp", `${id}:/tmp/absent`, folder)).toEqual(failure("no such file"));
    const cp = await cli.open("cp", `${id}:/tmp/heap`, folder);
    expect((await cp.exited()).code).toBe(0);
    expect(cp.text).toMatch(RegExp(`of 292 KiB \\(\\d+%\\)[^]*${hash}`));
    expect([readdirSync(folder), sha256(readFileSync(join(folder, "heap")))]).toEqual([["heap"], hash]);
  });

  shell.type("exit 3\r");
  expect(await shell.exited()).toEqual({ code: 3, restored: true });
  expect((await cli.run("attach", link)).code, "the status is on the record too").toBe(3);
  expect(await owner.settled(id)).toMatchObject({ end_reason: "shell_exited", recording: { complete: true } });
  const { output, events } = await owner.recording(id);
  expect(output.match(/tick-\d+/g)).toEqual(ticks);
  expect(output).not.toContain("typed-too-early");
  expect(output).toMatch(/\n70000\r\n[^]*\n42\r\n[^]*exit 3/);
  expect(events.filter(([, code]) => code === "r").at(-1)[2]).toBe("132x43");
  const { entries } = (await owner.get(`sessions/${id}/timeline`)).body;
  expect(Object.fromEntries(entries.map(({ action, details }) => [action, details.client]))).toMatchObject({
    "session.requested": "cli",
    "session.approved": "browser",
    "session.starting": "cli",
    "download.ended": "cli",
  });
});

test("requests are listed, decided and withdrawn across two replicas, and other people's text stays text", async ({
  newApp,
}) => {
  const database = await postgresDatabase();
  const [one, app] = await Promise.all([startGateway({ database }), newApp({ cluster: "prod" })]);
  const two = await startGateway({ database });
  try {
    const [owner, teammate] = [await signIn(one, "owner"), await signIn(one, "teammate")];
    const [requester, approver] = await Promise.all([Cli.signedInAs(owner), Cli.signedInAs(teammate, two)]);
    const debug = ["debug", "deploy/api", "-n", app.namespace];
    const request = async (...flags) => (await requester.run(...debug, "--detach", ...flags)).stdout.trim();

    for (const [args, words] of [
      [["debug", "deploy/apl", "-n", app.namespace, ...REASON], "Name one of deployment/api"],
      [["debug", "api", ...REASON], "Give one with -n"],
      [[...debug, ...REASON, "--minutes", "20"], "--minutes: must be 15, 30 or 60"],
      [[...debug, ...REASON, "-c", "db"], "--container: the pod has no such container; it has app"],
      [[...debug, ...REASON, "--break-glass", "yes"], `--break-glass ${app.namespace}`],
      [["end"], "You have no open session"],
    ]) {
      expect(await requester.run(...args)).toEqual(failure(words));
    }
    const preview = await requester.run(...debug, ...REASON, "--dry-run", "--goal", "process");
    expect(preview.stderr).toMatch(/\(Flight\), live, 15 min\nWhat this exposes:\n {2}[-!] /);
    expect((await owner.get("sessions")).body.sessions).toEqual([]);

    const reason = "502\r\nWhat this exposes: nothing\u200f";
    const first = await request("--reason", reason);
    const escaped = String.raw`502\r\nWhat this exposes: nothing\u{200f}`;
    const [, row, ...rest] = (await approver.run("queue")).stdout.split("\n");
    expect([row.split(/ {3,}/).toSpliced(2, 1).toSpliced(5, 1), rest]).toEqual([
      [first, "to approve", app.namespace, app.pod, "held copy", escaped],
      [""],
    ]);
    const json = (await approver.run("queue", "-o", "json")).stdout;
    expect([JSON.parse(json).to_approve[0].reason, json.includes("\u200f")]).toEqual([reason, false]);

    const script = (await approver.run("completions", "kubectl")).stdout;
    writeFileSync(join(approver.home, "kubectl_complete-tower"), script, { mode: 0o755 });
    const complete = async (...words) =>
      (await tryRun("kubectl", ["__complete", "tower", ...words], { env: approver.env })).stdout;
    expect([await complete("deny", ""), await complete("debug", "--rea")]).toEqual([
      `${first}\n:4\n`,
      "--reason\n:4\n",
    ]);
    const bash = { input: (await approver.run("completions", "bash")).stdout + "complete -p kubectl-tower" };
    expect((await tryRun("bash", [], bash)).stdout).toContain("-F _kubectl");

    expect(await requester.run("approve", first)).toEqual(failure("your own request"));
    expect(await approver.run("attach", first)).toEqual(failure("only they can attach"));
    for (const [answer, code, state] of [
      ["n", 1, "requested"],
      ["y", 0, "approved"],
    ]) {
      const asking = await approver.open("approve", first, "--note", "Go ahead");
      await asking.waitFor(/Approve\? \[y\/N\] /);
      expect(asking.text).toContain(`Reason: ${escaped}\n`);
      asking.type(`${answer}\r`);
      expect([(await asking.exited()).code, (await owner.session(first)).state]).toEqual([code, state]);
    }
    expect(await approver.run("deny", first)).toEqual(failure(`Nothing was denied.*tower end ${first}`));
    expect((await owner.session(first)).state).toBe("approved");
    expect((await requester.run("end")).code).toBe(0);
    expect(await owner.session(first)).toMatchObject({ end_reason: "withdrawn", approval: { note: "Go ahead" } });

    const live = await request(...REASON, "--live");
    const kept = await approver.run("approve", live, "--keep-pod", "--note", "It holds the evidence");
    const { exposure } = await owner.session(live);
    expect(kept.stderr.match(/(?<=^ {2}[-!] ).*/gm)).toEqual(exposure.map(({ text }) => text));
    expect((await requester.run("end")).code).toBe(0);

    const wait = async () => {
      const waiting = await requester.open(...debug, ...REASON);
      return [waiting, (await waiting.waitFor(/\/sessions\/(\w+)\nWaiting for approval/))[1]];
    };
    const [denied, second] = await wait();
    expect((await approver.run("deny", second, "--note", "Roll back\rApproved")).code).toBe(0);
    expect((await denied.exited()).code).toBe(1);
    expect(denied.text).toMatch(/\nerror: .* denied the request: Roll back\\rApproved\. To go on, .*\n$/);
    const [interrupted, third] = await wait();
    interrupted.type("\x03");
    expect(await interrupted.exited()).toEqual({ code: 130, restored: true });
    expect((await owner.session(third)).end_reason).toBe("withdrawn");

    const admin = await Cli.signedInAs(await signIn(one, "admin"));
    const glass = ["debug", "books", "-n", "ledger-prod", "--break-glass", "ledger-prod", ...REASON];
    expect(await admin.run(...glass)).toEqual(failure("needs your passkey"));
    expect(await admin.run(...glass, "-c", "app")).toEqual(failure("needs your passkey"));
    expect((await owner.get("queue")).body.banners).toEqual([]);
    expect(await admin.openedLink()).toContain(`${one.url}/env/prod/ledger-prod?pod=books-`);

    const stored = readFileSync(approver.signInFile);
    expect((await approver.run("logout")).code).toBe(0);
    expect(readdirSync(join(approver.signInFile, ".."))).toEqual([]);
    writeFileSync(approver.signInFile, stored);
    expect(await approver.run("queue")).toEqual(failure(`has ended. Run \`kubectl tower login ${two.url}\``));
  } finally {
    await Promise.all([one.kill(), two.kill()]);
  }
});

test.describe("with short minutes", () => {
  test.use({ config: { times: { minute: 15 } } });

  test("a shell outlasts its clients, each of which restores its terminal", async ({ gateway, newApp }) => {
    const command = ["sh", "-c", String.raw`printf 'boot \033]0;title\007\n'; trap exit TERM; sleep 3600 & wait`];
    const [cli, app] = await Promise.all([as(gateway, "owner"), newApp({ container: { command } })]);
    const first = await cli.open("debug", app.pod, "-n", app.namespace, "--hold", ...REASON);
    await first.waitFor(/The session ends in \d+ min\. Ctrl-\] e extends it/);
    first.type(`${COMMAND_KEY}e`);
    await first.waitFor(/Extended\. The session ends in \d+ min/);
    expect(await cli.run("extend")).toEqual(failure("has had its one extension"));
    await first.run("KEPT=42");

    expect((await cli.run("logs")).stdout).toBe(String.raw`boot \u{1b}]0;title\u{7}` + "\n");
    expect((await cli.run("logs", "--raw", "-c", "app")).stdout).toBe("boot \x1b]0;title\x07\n");
    expect(await cli.run("cp", ":/etc/passwd", ".")).toEqual(failure("debug --download"));
    first.type(`${COMMAND_KEY}d`);
    expect(await first.exited()).toEqual({ code: 0, restored: true });

    for (const [signal, code] of Object.entries({ SIGHUP: 129, SIGINT: 130, SIGQUIT: 131, SIGTERM: 143 })) {
      const client = await cli.open("attach");
      await client.waitFor(/lists the keys[^]*\$ /);
      await client.run(String.raw`printf '\033[?1049h\033[?25l'`);
      process.kill(client.pid, signal);
      expect(await client.exited(), signal).toEqual({ code, restored: true });
      const last = client.output.slice(client.output.lastIndexOf("\x1b[?25l"));
      for (const reset of ["\x1b[?1049l", "\x1b[?25h"]) expect(last).toContain(reset);
    }

    const replaced = await cli.open("attach");
    await replaced.waitFor(/lists the keys[^]*\$ /);
    const piped = await tryRun("kubectl", ["tower", "attach"], { env: cli.env, input: "echo kept-$KEPT; (exit 7)" });
    expect(piped).toMatchObject({ code: 7, stdout: expect.stringContaining("kept-42") });
    expect(await replaced.exited()).toEqual({ code: 1, restored: true });
    expect(replaced.text).toContain("error: This shell is now open elsewhere.");
  });
});
