// The debug image as a place to work in: its shell, its scratch space and its memory, on real pods.
import { expect, test } from "@playwright/test";
import { kubectl, lab } from "../support/index.js";
import { notes, shell, stage } from "./modes/stage.js";

const make = stage();
let gateway;
/** Its one pod is kept after a live session, since it is the last ready one. */
let app;

test.beforeAll(async () => {
  [gateway, app] = await Promise.all([
    make.gateway(),
    make.app({
      podSpec: { volumes: [{ name: "data", emptyDir: {} }] },
      container: { volumeMounts: [{ name: "data", mountPath: "/data" }] },
    }),
  ]);
});

const inApp = (command) =>
  kubectl(app.cluster, ["exec", "-n", app.namespace, app.pod, "-c", "app", "--", "sh", "-c", command]);

/** Runs a command in a window of tmux, and sees `tower-send` reach the page from there. */
async function expectTmuxWorks({ terminal, run }) {
  const from = terminal.output.length;
  terminal.type("tmux\r");
  await terminal.waitFor(/\[0\] /, { from });
  terminal.type("echo in-$((6*7)); echo x | tower-send x.txt\r");
  const shown = await terminal.waitFor("Waiting for you to download", { from });
  expect(shown).toContain("in-42");
  expect(shown).toContain("\x1b]7770;/");
  // The prefix key and "d" detach, and leave the window running.
  terminal.type("\x02d");
  await terminal.waitFor(/detached[^]*\$ /, { from });
  expect(await run("tmux list-sessions")).toContain("1 windows");
}

test("in a copy a long pasted line stays whole, tmux works, and a greedy command dies alone", async () => {
  const session = await shell(gateway, { ...app.target, hold: true });
  const { terminal, run } = session;
  expect(terminal.output).toContain("App files: not in view without process access");
  expect(await run(`printf %s ${"é1".repeat(5000)} | wc -c`)).toBe("15000");
  await expectTmuxWorks(session);

  const near = ": the session was close to its memory limit of 256 MiB.";
  expect(await run("head -c 400000000 /dev/zero | tail -c 400000000 | wc -c")).toMatch(
    new RegExp(`Tower killed tail \\(process \\d+\\)${near}`),
  );
  expect(await run("for i in 1 2 3 4 5 6; do dd if=/dev/zero of=/dev/null bs=200M & done; wait")).toMatch(
    new RegExp(`Tower killed .*dd .*${near}`),
  );
  expect(await run("for i in $(seq 2500); do sleep 600 & done 2> /dev/null")).toMatch(
    new RegExp(`Tower killed \\d+ sleep processes${near}`),
  );
  expect(await run("tmux list-sessions")).toContain("1 windows");

  const from = terminal.output.length;
  terminal.type("killall -q sleep; held=$(yes)\r");
  await terminal.waitFor(new RegExp(`Tower restarted the shell${near}[^]*\\$ `), { from });
  // On cgroup v2, one kill by the kernel would have taken the whole container.
  expect(await run("grep -shw oom_kill /sys/fs/cgroup/memory{.events,/memory.oom_control}")).toBe("oom_kill 0");
  expect(await session.end()).toMatchObject({ end_reason: "ended_by_person", recording: { complete: true } });
});

test("a live session is told where things are, and takes its scratch folder with it but none of the app's files", async () => {
  await inApp("echo old > /dev/shm/before");
  const session = await shell(gateway, { ...app.target, mode: "live", process_access: true, volume_access: true });
  const { terminal, run } = session;
  expect(terminal.output).toContain("App files: /proc/1/root (sh)\r\nVolumes:   /pod-volumes/data (read-only)\r\n");
  expect(await run("mkdir $TMPDIR/a; touch $TMPDIR/a/b /dev/shm/stray; chmod 0 $TMPDIR/a; echo $TMPDIR")).toMatch(
    /^\/dev\/shm\/tower-\w+$/,
  );
  await expectTmuxWorks(session);
  await inApp("echo new > /dev/shm/meanwhile");

  expect(notes(await session.end())).toMatch(
    /left there since the app may use it: (\/dev\/shm\/(stray|meanwhile)\W+){2}/,
  );
  // The shell had the app's user, so nothing tells its stray file from the app's new one.
  expect((await inApp("ls /dev/shm | xargs")).trim()).toBe("before meanwhile stray");
});

test("a live session with a user of its own, here in a toolbox, takes all its files with it", async () => {
  const before = await inApp("ls /dev/shm");
  const session = await shell(gateway, { ...app.target, mode: "live", toolbox: "sql" });
  expect(await session.run("sqlite3 -list -noheader /dev/shm/notes.db 'create table t(a); select 6 * 7'")).toBe("42");
  await inApp("test -e /dev/shm/notes.db && touch /dev/shm/z");
  expect(notes(await session.end())).not.toContain("/dev/shm");
  expect(await inApp("ls /dev/shm")).toBe(`${before}z\n`);
});

test("a session runs on the debug image of release 0.1.0, and a download names the upgrade that it needs", async () => {
  expect(lab.released_debug_image, "the lab builds this image only in a clone with its whole history").toBeTruthy();
  const withOldImage = await make.gateway({ debug: { image: lab.released_debug_image } });
  const session = await shell(withOldImage, { ...app.target, hold: true, download: true });
  const refused = await session.client.get(`sessions/${session.id}/download?path=/etc/passwd`);
  expect([refused.status, refused.body.detail]).toEqual([409, expect.stringContaining("upgrade the debug image")]);
  expect(await session.run("command -v bash || echo old")).toBe("old");
  expect(await session.end()).toMatchObject({
    downloads: [],
    recording: { complete: true, programs_traced: false, not_traced: expect.stringContaining("the debug image") },
  });
  expect((await session.client.recording(session.id)).output).toContain("\r\nold\r\n");
});
