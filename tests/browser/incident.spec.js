// An incident, from the engineer's side: find the pod, read why it crashed, take a file out, and bring in a colleague.
import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { downloadEvidence, kubeGet, lab, sha256, signIn, uniqueName, until } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { button, end, enter, fillRequest, link, prompt, queue, region, run, screen } from "./screens/steps.js";
import { sendRequest, sessionStatus } from "./screens/steps.js";

const FATAL = "FATAL: no DATABASE_URL";
const DUMP_BYTES = 200_000_000;
const MARKUP = `<img src=x onerror="throw 1">`;

/** A Deployment whose container logs a flood, a line of coloured markup and the reason, and then exits. */
function crashing(name) {
  const script = `yes ${"x".repeat(500)} | head -n 900; printf '\\033[31m%s\\033[0m\\n' '${MARKUP}'
    echo 'Settings are incomplete' > /dev/termination-log; echo ${FATAL}; exit 3`;
  const spec = { containers: [{ name: "app", image: lab.app_image, command: ["sh", "-c", script] }] };
  const labels = { app: name };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** Options for an app whose volume `data` has been filled by `script`. */
function withFiles(script) {
  const volumeMounts = [{ name: "data", mountPath: "/data" }];
  const fill = { name: "fill", image: lab.app_image, command: ["sh", "-ec", `cd /data; ${script}`], volumeMounts };
  return {
    container: { volumeMounts },
    podSpec: { volumes: [{ name: "data", emptyDir: {} }], initContainers: [fill] },
  };
}

/** Sends the request and waits for its shell. With an approver, they read `expected` on the request and approve. */
async function start(panel, approver, expected) {
  const page = panel.page();
  const id = await sendRequest(panel, approver ? "Request approval" : "Start session");
  if (approver) {
    await approver.goto(`/sessions/${id}`);
    await expect(region(approver, "Request")).toContainText(expected);
    await button(approver, "Approve").click();
    await button(page, "Start session").click();
  }
  await prompt(page);
  return id;
}

/** Runs in the page: whether the point on a log's last line shows that log. */
function lastLineIsInView(log) {
  const { left, bottom } = log.firstElementChild.getBoundingClientRect();
  return log.contains(log.ownerDocument.elementFromPoint(left + 20, bottom - 12));
}

const terminal = (page) => page.getByRole("group", { name: "Terminal" });

async function fetchFile(page, path) {
  await page.getByLabel("Path of the file").fill(path);
  await button(page, "Fetch").click();
}

async function saved(page, act) {
  const [download] = await Promise.all([page.waitForEvent("download", { timeout: 200_000 }), act()]);
  return { name: download.suggestedFilename(), path: await download.path() };
}

for (const [tier, cluster] of Object.entries({ Ground: "dev", Flight: "prod" })) {
  test(`${tier}: from a workload's name to the line that says why it crashes`, async ({ newApp, visit }) => {
    const name = uniqueName("worker-");
    const app = await newApp({ cluster, replicas: 0, objects: [crashing(name)] });
    const [page, approver] = await Promise.all([visit("owner"), tier === "Flight" && visit("teammate")]);
    const check = (screenName) => tier === "Flight" && audit(page, screenName);
    await until("the container to crash and restart", async () => {
      const { items } = await kubeGet(cluster, ["pods", "-n", app.namespace]);
      const status = items[0]?.status.containerStatuses?.[0];
      return status?.restartCount > 0 && !status.state.running;
    });

    await page.getByLabel("Find an app or workload").fill(name);
    const found = region(page, "Workloads").getByRole("link", { name });
    await expect(found).toBeVisible();
    await check("search");
    await found.click();
    const panel = page.getByRole("dialog", { name: `Debug ${name}-` });
    await expect(panel).toContainText("Last exit: code 3 (Error)");
    await expect(panel).toContainText("Settings are incomplete");
    await expect(panel.getByLabel("A crash")).toBeChecked();
    await expect(panel.getByLabel("Reason")).toBeFocused();
    await page.keyboard.type("The worker is down");
    await check("request-crash");
    await start(panel, approver, "The worker is down");

    const log = page.getByRole("log");
    await expect(log).toHaveText(RegExp(`x\\n${MARKUP}\\n${FATAL}\\n$`));
    await expect(region(page, "Logs")).toContainText("End of the");
    await expect(region(page, "Logs")).toContainText("Only the latest 256 KiB");
    expect(await log.evaluate(lastLineIsInView)).toBe(true);
    // The container wrote 450 KB.
    expect(Math.round((await log.textContent()).length / 50_000)).toBe(5);
    await check("logs");

    await button(page, "Pod").click();
    const target = region(page, "Pod").getByRole("group", { name: "Target" });
    await expect(target).toContainText("Last exit: code 3");
    await expect(target.getByRole("group", { name: "Events" })).toContainText("BackOff");
    await check("pod");
    await end(page);
    await link(page, "Open the record").click();
    await expect(region(page, "Timeline")).toContainText(/owner read .*log/);
  });

  test(`${tier}: a 200 MB file arrives with the hash that the signed record has`, async ({
    gateway,
    newApp,
    visit,
  }) => {
    test.slow();
    const app = await newApp({ cluster, ...withFiles(`head -c ${DUMP_BYTES} /dev/urandom > heap.hprof`) });
    const [page, approver] = await Promise.all([visit("owner", app.path), tier === "Flight" && visit("teammate")]);
    const panel = await fillRequest(page, app.pod, { tick: ["Live", "Volume access", "Download files"] });
    const id = await start(panel, approver, "Up to 1 GiB each");
    const path = "/pod-volumes/data/heap.hprof";
    const [inThePod] = (await run(page, `sha256sum ${path}`)).split(" ");

    await button(page, "Files").click();
    await expect(region(page, "Files")).toContainText("Up to 1 GiB.");
    const file = await saved(page, async () => {
      await fetchFile(page, path);
      await expect(region(page, "Files")).toContainText(" of 190 MiB");
      await terminal(page).click();
      expect(await run(page, "echo $((6 * 7))")).toBe("42");
    });
    const hash = createHash("sha256");
    await pipeline(createReadStream(file.path), hash);
    expect([file.name, hash.digest("hex")]).toEqual(["heap.hprof", inThePod]);
    await expect(region(page, "Files")).toContainText(inThePod);

    await end(page);
    const client = await signIn(gateway, "owner");
    await client.settled(id);
    const { downloads } = JSON.parse((await downloadEvidence(client, id)).record);
    expect(downloads).toMatchObject([{ path, bytes: DUMP_BYTES, sha256: inThePod, complete: true }]);
    await link(page, "Open the record").click();
    await expect(region(page, "Downloads")).toContainText(inThePod);
    await expect(region(page, "Evidence")).toContainText(inThePod);
  });
}

test("the logs follow the pod and its copy, and say when there is no previous run", async ({ newApp, visit }) => {
  const script = "trap exit TERM; while :; do echo $WHO $((n += 1)); sleep 0.3; done";
  const env = [{ name: "WHO", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } }];
  const app = await newApp({ container: { command: ["sh", "-c", script], env } });
  const page = await visit("owner", app.path);
  await start(await fillRequest(page, app.pod, { tick: ["Copy"] }));
  // A healthy pod's log is not read until it is asked for.
  const [logs, log] = [region(page, "Logs"), page.getByRole("log")];
  await expect(logs).toHaveCount(0);
  await button(page, "Logs").click();
  const expectFollowing = async (address) => {
    await expect(log).toContainText(`${address} 1`);
    const lines = (await log.textContent()).split("\n").length;
    await expect(log).toContainText(`${address} ${lines + 2}`);
  };
  await expectFollowing((await kubeGet("dev", ["pod", app.pod, "-n", app.namespace])).status.podIP);

  await logs.getByLabel("Container").selectOption("app, in the copy");
  const copies = await kubeGet("dev", ["pods", "-n", app.namespace, "-l", "tower-breakglass/copy"]);
  await expectFollowing(copies.items[0].status.podIP);
  await logs.getByLabel("Previous").check();
  await expect(logs.getByRole("status")).toContainText(/previous.*not found/);
  await expect(log).toBeEmpty();
});

test.describe(() => {
  test.use({ config: { limits: { download_bytes: 1 << 20 } } });

  test("a path that cannot be fetched says why, and tower-send offers a command's output", async ({
    newApp,
    visit,
  }) => {
    const app = await newApp(withFiles("echo x > private; chmod 600 private; head -c 2000000 /dev/zero > large"));
    const page = await visit("owner", app.path);
    await start(await fillRequest(page, app.pod, { tick: ["Live", "Volume access", "Download files"] }));
    const files = region(page, "Files");
    const savedNames = [];
    page.on("download", (download) => savedNames.push(download.suggestedFilename()));

    await button(page, "Files").click();
    for (const [path, why] of [
      ["/no/such/file", "There is no such file"],
      ["/etc", "That is a folder"],
      ["/pod-volumes/data/private", "cannot read that file: Permission denied"],
      ["/dev/zero", "a stream with no end"],
      ["/pod-volumes/data/large", "larger than the limit"],
    ]) {
      await fetchFile(page, path);
      await expect(files.getByRole("alert"), path).toContainText(why);
    }

    const offer = async (command) => {
      await terminal(page).click();
      await enter(page, command);
      await expect(page.getByText("The shell offers")).toBeVisible();
    };
    await test.step("a command's output is saved under its name, and only when asked", async () => {
      await offer("seq 3 | tower-send 'count.txt'");
      await audit(page, "offer");
      expect(savedNames).toEqual([]);
      const file = await saved(page, () => button(page, "Fetch it").click());
      expect([file.name, readFileSync(file.path, "utf8")]).toEqual(["count.txt", "1\n2\n3\n"]);
      await expect(files).toContainText(sha256("1\n2\n3\n"));
    });
    await test.step("endless output breaks off at the limit", async () => {
      await offer("yes | tower-send endless");
      await button(page, "Fetch it").click();
      await expect(files.getByRole("alert")).toContainText("nothing was saved");
      await expect(files.getByRole("listitem").filter({ hasText: "/endless" })).toContainText(/Broke off.*limit/);
    });
    await test.step("a transfer can be cancelled", async () => {
      await offer("while echo some; do sleep 0.2; done | tower-send slow");
      await button(page, "Fetch it").click();
      await expect(files).toContainText(/\d+ (bytes|KiB) so far/);
      await audit(page, "files");
      await button(files, "Cancel").click();
      await expect(files.getByRole("listitem").filter({ hasText: "/slow" })).toContainText("Broke off");
      await expect(files).toContainText("Cancelled. Nothing was saved.");
    });
    await test.step("the session goes on, and a reload repeats no offer", async () => {
      await page.reload();
      await prompt(page);
      expect(await run(page, "echo $((6 * 7))")).toBe("42");
      await expect(page.getByText("The shell offers")).toHaveCount(0);
      expect(savedNames).toEqual(["count.txt"]);
    });

    await end(page);
    await link(page, "Open the record").click();
    await expect(region(page, "Downloads").getByRole("listitem").filter({ hasText: "/slow" })).toContainText(
      "Broke off",
    );
    await audit(page, "record-downloads");
  });
});

test("an approver sees the toolbox, the named user and the wish to keep the pod, and an invited owner watches", async ({
  gateway,
  newApp,
  visit,
}) => {
  // The pod does not name its group, so the requester has to.
  const app = await newApp({ cluster: "prod", container: { securityContext: { runAsGroup: null } } });
  const [page, approver, guest] = await Promise.all([visit("owner", app.path), visit("admin"), visit("teammate")]);
  const panel = await fillRequest(page, app.pod, { tick: ["Live", "Process access", "Keep the pod", "sql"] });
  await panel.getByLabel("User ID").fill("1000");
  await panel.getByLabel("Group ID").fill("staff");
  await expect(button(panel, "Request approval")).toHaveAccessibleDescription(/must be numbers/);
  await panel.getByLabel("Group ID").fill("1000");
  await audit(page, "request-options");
  const id = await sendRequest(panel, "Request approval");

  await approver.goto(`/sessions/${id}`);
  for (const words of ["Toolboxsql", "user 1000, group 1000", "The requester asked to keep it"]) {
    await expect(region(approver, "Request")).toContainText(words);
  }
  await expect(approver.getByLabel("Keep the pod")).toBeChecked();
  await audit(approver, "approval-options");
  await button(approver, "Approve").click();
  await expect(region(page, "Request")).toContainText("who chose to keep the pod");
  await button(page, "Start session").click();
  await prompt(page);
  expect(await run(page, "id -g; sqlite3 -list -noheader :memory: 'select 6 * 7'")).toBe("1000\n42");

  await expect(queue(guest, "Running")).toContainText("owner");
  await expect(link(guest, "Watch")).toHaveCount(0);
  await button(page, "Invite").click();
  const { person } = (await (await signIn(gateway, "teammate")).get("me")).body.actor;
  await page.getByLabel("Owner", { exact: true }).selectOption(`${person.issuer}#${person.subject}`);
  await button(page, "Invite to watch").click();
  await expect(region(page, "Invite").getByRole("status").last()).toContainText("teammate");
  await link(queue(guest, "Running"), "Watch").click();
  await expect(screen(guest)).toContainText("select 6 * 7");
  await expect(sessionStatus(page)).toContainText("Watched by teammate");
  await audit(page, "invite");
  await expect(region(approver, "Request")).toContainText("Invitedteammate");
});

test("a thousand pods stay a short page, troubled first (a routed answer stands in for the cluster)", async ({
  visit,
}) => {
  const page = await visit("owner");
  await page.route("**/api/v1/environments/dev/shop-dev", async (route) => {
    const detail = await (await route.fetch()).json();
    const real = detail.pods.find((pod) => pod.name.startsWith("api-") && pod.ready);
    const containers = real.containers.map((one) => ({ ...one, restarts: 0, exit_code: null }));
    const pod = (workload, n, more = {}) => ({
      ...real,
      name: `${workload}-${n}`,
      controller: { kind: "StatefulSet", name: workload },
      restarts: 0,
      containers,
      ...more,
    });
    const waiting = { status: "Pending", ready: false, stage: "waiting", pending_reason: `No room. ${MARKUP}` };
    detail.pods = [
      ...Array.from({ length: 900 }, (_, n) => pod("web", n, n === 731 ? waiting : {})),
      ...Array.from({ length: 100 }, (_, n) => pod(`shard${n}`, 0)),
    ];
    await route.fulfill({ json: detail });
  });
  await page.goto("/env/dev/shop-dev");
  const pods = region(page, "Pods");
  const names = pods.getByRole("rowheader");
  await expect(names).toHaveCount(5 + 19);
  await expect(names.first()).toHaveText("web-731");
  await expect(pods).toContainText(`No room. ${MARKUP}`);
  await button(pods.getByRole("row", { name: "web-731" }), "Events").click();
  await expect(pods.getByRole("group", { name: "Events" })).toBeVisible();
  await audit(page, "thousand-pods");

  await pods.getByRole("button", { name: "Show 50 more of web" }).click();
  await expect(names).toHaveCount(55 + 19);
  await pods.getByLabel("Filter").fill("SHARD99");
  await expect(names).toHaveText(["shard99-0"]);
  await pods.getByLabel("Filter").fill("nothing");
  await expect(pods).toContainText("No pod matches");

  await page.goto("/env/dev/shop-dev?workload=web");
  await expect(page.getByRole("dialog", { name: "Debug web-731" })).toBeVisible();
  await page.goto("/env/dev/shop-dev?workload=gone");
  await expect(page.getByRole("dialog")).toContainText("No such workload");
});

test("the home page folds other teams' apps away until they are searched for", async ({ newApp, visit }) => {
  const other = await newApp({ replicas: 0, labels: { "tower-breakglass/owner": "another-team" } });
  const page = await visit("owner");
  await expect(link(page, "shop")).toBeVisible();
  await expect(page.getByText(other.app, { exact: true })).toBeAttached();
  await expect(link(page, other.app)).toBeHidden();
  await page.getByLabel("Find an app or workload").fill(other.app);
  await expect(link(page, other.app)).toBeVisible();
  await expect(region(page, "Workloads")).toContainText("No workload matches");
  await expect(link(page, "shop")).toBeHidden();
});
