// A node on Debian's kernel with cgroup v2 and systemd, where the kernel kills a whole container at its memory limit.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { shell, stage } from "../cluster/modes/stage.js";
import { lab, until } from "../support/index.js";

const make = stage();
const fromGuest = (file) => readFileSync(join(lab.guest_logs, file), "utf8");

test("the node has the cpu controller, which its machine started without", () => {
  const [before, running] = fromGuest("controllers").split("\n");
  expect(before).toBe("before: memory pids");
  expect(running).toMatch(/^running: .*\bcpu\b/);
});

test("a copy has its limits, greedy commands in it die alone, and its programs are traced under Yama", async () => {
  const [gateway, app] = await Promise.all([make.gateway({ times: { start_timeout: 600 } }), make.app()]);
  const session = await shell(gateway, { ...app.target, hold: true });
  const { terminal, run } = session;
  const limits = await run("cd /sys/fs/cgroup; cat memory.max memory.oom.group cpu.max; cd");
  expect(limits).toBe(`${256 << 20}\n1\n100000 100000`);

  const near = ": the session was close to its memory limit of 256 MiB.";
  expect(await run("dd if=/dev/zero of=/dev/null bs=400M count=1")).toMatch(
    new RegExp(`Tower killed dd \\(process \\d+\\)${near}`),
  );
  expect(await run("for i in 1 2 3 4; do dd if=/dev/zero of=/dev/null bs=200M & done; wait")).toMatch(
    new RegExp(`Tower killed .*dd .*${near}`),
  );
  const from = terminal.output.length;
  terminal.type("held=$(cat /dev/zero | tr '\\0' x)\r");
  await terminal.waitFor(new RegExp(`Tower restarted the shell${near}[^]*\\$ `), { from });

  expect(await run("grep -w oom_kill /sys/fs/cgroup/memory.events")).toBe("oom_kill 0");
  expect(await run("(setsid cat /proc/sys/kernel/yama/ptrace_scope &) | head -1")).toBe("1");
  expect(await session.end()).toMatchObject({ end_reason: "ended_by_person", recording: { complete: true } });
  const { output, events } = await session.client.recording(session.id);
  expect(output).toContain("oom_kill 0");
  const traced = events.filter(([, code]) => code === "t").map(([, , data]) => JSON.parse(data));
  expect(traced).toContainEqual(expect.objectContaining({ args: ["cat", "/proc/sys/kernel/yama/ptrace_scope"] }));
});

// The last test of the project, since it stops the node.
test("removing the node leaves no cgroup, and the controllers as they were", async () => {
  writeFileSync(join(lab.guest_logs, "stop"), "");
  await until("the node to be removed", () => fromGuest("controllers").includes("after"));
  expect(fromGuest("controllers")).toContain("after: memory pids\n");
  expect(fromGuest("cgroups-left")).toBe("");
});
