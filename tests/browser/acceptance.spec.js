// The acceptance plan: five walks through the product, in Chromium, against the lab.
import { readFileSync } from "node:fs";
import { apiServer, podsIn } from "../cluster/policies/api-server.js";
import { debugContainer } from "../cluster/policies/objects.js";
import * as support from "../support/index.js";
import { fontSize, isInView, swipe } from "./player/steps.js";
import { expect, test } from "./screens/people.js";
import { PHONE, breakGlass, button, end, evidenceCheck, fillRequest, link, playToTheEnd } from "./screens/steps.js";
import {
  prompt,
  queue,
  recordAtRest,
  region,
  run,
  screen,
  sendRequest,
  sessionStatus,
  watchLink,
} from "./screens/steps.js";

const { canI, kubeGet, lab, leftovers, signIn, until } = support;
const TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

const mayAttach = (app) => canI(app.cluster, ["create", "pods", "--subresource", "attach", "-n", app.namespace]);
const podNamed = (app, name) => kubeGet(app.cluster, ["pod", name, "-n", app.namespace]);

test("Ground: a copy, a held copy and live sessions are confined, leave nothing, and play anchored", async ({
  gateway,
  newApp,
  visit,
}) => {
  test.slow();
  // Three replicas, so that neither live session's pod is the last ready one.
  const app = await newApp({ replicas: 3, container: { env: [{ name: "FLAVOUR", value: "mint" }] } });
  const kinds = [
    { account: "owner", pod: app.pods[2], tick: ["Copy"], user: "65532", reaches: "ok" },
    { account: "teammate", pod: app.pods[2], tick: ["Hold the app in the copy"], user: "65532", reaches: "nothing" },
    { account: "owner", pod: app.pods[0], tick: ["Live"], user: "65532", reaches: "ok" },
    { account: "teammate", pod: app.pods[1], tick: ["Live", "Process access"], user: "1000", reaches: "ok" },
  ];
  await Promise.all(
    kinds.map(async ({ account, pod, tick, user, reaches }) => {
      const [page, client] = await Promise.all([visit(account, app.path), signIn(gateway, account)]);
      const id = await sendRequest(await fillRequest(page, pod, { tick }), "Start session");
      await prompt(page);
      expect(await run(page, "id -u; id -g")).toBe(`${user}\n${user}`);
      expect(await run(page, "touch /file")).toContain("Read-only file system");
      expect(await run(page, `cat ${TOKEN}`)).toContain("No such file");
      // A copy's app starts beside the shell, and may be a moment later.
      const patience = reaches === "ok" ? "--retry 30 --retry-delay 1 --retry-connrefused" : "";
      expect(await run(page, `curl -s ${patience} 127.0.0.1:8080 || echo nothing`)).toBe(reaches);
      const sensitive = tick.includes("Process access");
      const seen = await run(page, "cat /proc/1/environ 2>/dev/null | tr '\\0' '\\n' | grep FLAVOUR");
      expect(seen).toBe(sensitive ? "FLAVOUR=mint" : "");

      await end(page);
      await link(page, "Open the record").click();
      await recordAtRest(page);
      const session = await client.settled(id);
      await until("its pod to be gone", async () => !(await podNamed(app, session.debug.pod)));
      expect(await leftovers(session)).toEqual([]);

      if (sensitive) await button(page, "Play the recording").click();
      await expect(await playToTheEnd(page)).toContainText("Read-only file system");
      await expect(evidenceCheck(page, "inclusion_proof")).toHaveAttribute("data-outcome", "passed");
      await expect(page.locator("[data-standing]")).toHaveAttribute("data-standing", "verified");
    }),
  );
  await expect.poll(() => mayAttach(app)).toBe(false);
});

test("Flight: a second person approves, keeps the pod, watches, ends and denies; exec is refused", async ({
  gateway,
  newApp,
  visit,
}) => {
  const app = await newApp({ cluster: "prod", replicas: 2 });
  const approver = await visit("teammate", "/", { viewport: PHONE, hasTouch: true });
  const [engineer, client] = await Promise.all([visit("owner", app.path), signIn(gateway, "owner")]);
  const { metadata, status } = await podNamed(app, app.pod);

  const id = await sendRequest(await fillRequest(engineer, app.pod, { tick: ["Live"] }), "Request approval");
  await expect(region(engineer, "Waiting for approval")).toContainText("teammate");
  await expect(button(engineer, "Approve")).toHaveCount(0);

  await link(queue(approver, "To approve"), "Approve or deny").tap();
  await expect(region(approver, "Target")).toContainText(lab.app_image);
  await expect(region(approver, "Target")).toContainText(status.containerStatuses[0].imageID.split("@").at(-1));
  await expect(region(approver, "What this exposes")).toContainText("The pod restarts at the end");
  await approver.getByLabel("Keep the pod").tap();
  await button(approver, "Approve").tap();
  await expect(approver.getByRole("alert")).toContainText("say why the pod should be kept");
  await approver.getByLabel("Note", { exact: true }).fill("We need its heap afterwards");
  await button(approver, "Approve").tap();

  await expect(region(engineer, "Ready to start")).toContainText("Approved by teammate");
  expect(await leftovers(await client.session(id))).toEqual([]);
  await button(engineer, "Start session").click();
  await prompt(engineer);
  await run(engineer, "echo $((6 * 7))-before");

  await (await watchLink(approver)).tap();
  await expect(screen(approver)).toContainText("42-before");
  await expect(sessionStatus(engineer)).toContainText("Watched by teammate");
  await run(engineer, "echo $((6 * 7))-after");
  await expect(screen(approver)).toContainText("42-after");
  // The engineer's terminal is far wider than the phone, which pans over it.
  await run(engineer, "printf '%70s\\n' $((6 * 7))-right");
  const watched = approver.getByRole("group", { name: "Terminal" });
  await expect.poll(() => isInView(watched, "42-after")).toBe(true);
  expect([await fontSize(watched), await isInView(watched, "42-right")]).toEqual([12, false]);
  await swipe(watched, 250, 0);
  await expect.poll(() => watched.evaluate((frame) => frame.scrollLeft)).toBeGreaterThan(150);
  await approver.getByLabel("Fit to window").tap();
  await expect.poll(() => isInView(watched, "42-right")).toBe(true);
  await end(approver, "End session", "That is enough");
  await expect(engineer.getByRole("status").filter({ hasText: "teammate ended the session." })).toContainText(
    "That is enough",
  );

  expect(await leftovers(await client.settled(id))).toEqual([]);
  const kept = await podNamed(app, app.pod);
  expect(kept.metadata.uid).toBe(metadata.uid);
  expect(kept.status.ephemeralContainerStatuses[0].state).toHaveProperty("terminated");

  await link(engineer, "Debug again").click();
  const denied = await sendRequest(engineer.getByRole("dialog", { name: `Debug ${app.pod}` }), "Request approval");
  await approver.getByRole("link", { name: /^Home/ }).tap();
  await link(queue(approver, "To approve"), "Approve or deny").tap();
  await approver.getByLabel("Note", { exact: true }).fill("Read the logs first");
  await button(approver, "Deny").tap();
  await expect(engineer.getByRole("status").filter({ hasText: "teammate denied the request." })).toContainText(
    "Read the logs first",
  );
  expect(await client.session(denied)).toMatchObject({ end_reason: "denied", started_at: null });

  const exec = await support.tryKubectl("prod", ["exec", "-n", app.namespace, app.pod, "-c", "app", "--", "true"]);
  expect(exec).toMatchObject({ code: 1, stderr: expect.stringContaining("tower-breakglass-no-exec") });
});

test("Glass broken: everyone is told, and someone else reviews it once, a fallback reviewer if need be", async ({
  gateway,
  newApp,
  visit,
}) => {
  const store = await support.tcpProxy(lab.store.endpoint);
  const [app] = await Promise.all([newApp({ cluster: "prod" }), gateway.restart({ store: { endpoint: store.url } })]);
  const [admin, outsider] = await Promise.all([visit("admin", app.path), visit("outsider", "/inbox")]);
  await expect(region(outsider, "Notices")).toContainText("No notices");

  store.cut();
  const panel = await breakGlass(admin, app, { reason: "First try", tick: ["Volume access"] });
  await button(panel, "Break the glass and start").click();
  await expect(panel.getByRole("alert").filter({ hasText: "bucket is unreachable" })).toBeVisible();
  await expect(region(outsider, "Notices").getByText(/admin broke the glass/i)).toHaveCount(1);

  store.restore();
  await panel.getByLabel("Reason").fill("Second try");
  await panel.getByLabel(`Type ${app.namespace} to confirm`).fill(app.namespace);
  const id = await sendRequest(panel, "Break the glass and start");
  await prompt(admin);
  const banner = outsider.getByRole("banner").getByRole("alert");
  await expect(banner).toContainText(`Glass broken. admin is in ${app.app} / prod without approval.`);
  await run(admin, "echo $((6 * 7))-seen");
  await end(admin);
  await expect(banner).toHaveCount(0);

  await link(admin, "Open the record").click();
  await recordAtRest(admin);
  await expect(region(admin, "Review")).toContainText("You can't review your own session.");
  await expect(region(admin, "Review")).toContainText("No one else can review.");
  await expect(button(admin, "Submit review")).toHaveCount(0);

  const review = async (page, reason, verdict) => {
    await link(queue(page, "To review").getByRole("listitem").filter({ hasText: reason }), "Review").click();
    // A click is lost if the page moves under it.
    await expect(button(page, "Write the review")).toBeVisible();
    await expect(page.locator(".skeleton, [data-outcome=checking]")).toHaveCount(0);
    await button(page, "Write the review").click();
    await expect(page.getByLabel("Justified", { exact: true })).toBeFocused();
    await page.getByLabel(verdict, { exact: true }).check();
    await page.getByLabel("What you found").fill(`Read the record of: ${reason}`);
    await button(page, "Submit review").click();
    await expect(region(page, "Review")).toContainText(`Read the record of: ${reason}`);
    await expect(button(page, "Submit review")).toHaveCount(0);
  };
  const [owner, reviewer] = await Promise.all([visit("owner"), visit("reviewer")]);
  await Promise.all([review(owner, "Second try", "Justified"), review(reviewer, "First try", "Unjustified")]);
  await expect(region(admin, "Review")).toContainText("by owner");
  const again = await owner.request.post(`/api/v1/sessions/${id}/review`, {
    data: { verdict: "unjustified", note: "No" },
  });
  expect([again.status(), (await again.json()).detail]).toEqual([409, "This session has been reviewed already."]);

  // It had volume access, so it is sensitive.
  const teammate = await visit("teammate", `/sessions/${id}`);
  await expect(region(teammate, "Recording")).toContainText("This recording is sensitive.");
  expect((await teammate.request.get(`/api/v1/sessions/${id}/recording`)).status()).toBe(403);
  await button(admin, "Play the recording").click();
  await expect(await playToTheEnd(admin)).toContainText("42-seen");
});

test("Recordings: the locked bucket refuses deletes, a changed byte shows, and the log vouches without Tower", async ({
  gateway,
  newApp,
  visit,
}) => {
  const [app, client] = await Promise.all([newApp(), signIn(gateway, "owner")]);
  const { id } = await support.recordSession(client, app.target, "echo $((6 * 7))-recorded");
  const page = await visit("auditor", `/sessions/${id}`);
  await expect(await playToTheEnd(page)).toContainText("42-recorded");
  await expect(page.locator("[data-standing]")).toHaveAttribute("data-standing", "verified");
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator('a[href$="/evidence"]').click()]);
  const folder = support.scratchFolder();
  await support.run("tar", ["-xf", await download.path(), "-C", folder]);

  await page.context().route(`**/sessions/${id}/recording`, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace("42-recorded", "43-recorded") });
  });
  await page.reload();
  await expect(page.getByRole("alert").filter({ hasText: "does not match" })).toBeVisible();

  await gateway.kill();
  const { sha256, version_id } = JSON.parse(readFileSync(`${folder}/record.json`, "utf8")).recording;
  const cast = support.sessionObject("admin", id, "session.cast");
  const removal = await support.tryMc(["rm", "--bypass", "--version-id", version_id, cast]);
  expect(removal).toMatchObject({ code: 1, stderr: expect.stringContaining("WORM protected") });
  expect(support.sha256(await support.mc(["cat", cast]))).toBe(sha256);
  expect(await support.cosignVerify(folder)).toMatchObject({ code: 0, stderr: "Verified OK\n" });
  const input = `${sha256}  session.cast\n`;
  expect(await support.run("sha256sum", ["--check"], { input, cwd: folder })).toBe("session.cast: OK\n");
});

test("Backstops: process access is refused unless asked for, and the TTL removes a grant with the gateway dead", async ({
  gateway,
  newApp,
  visit,
}) => {
  const app = await newApp({ podSpec: { shareProcessNamespace: true } });
  const page = await visit("owner", app.path);
  const panel = await fillRequest(page, app.pod, { tick: ["Live"] });
  await expect(button(panel, "Start session")).toBeDisabled();
  await expect(button(panel, "Start session")).toHaveAccessibleDescription(/needs process access/);
  const aroundTower = await apiServer(lab.clusters.dev).send({
    method: "PATCH",
    path: `${podsIn(app.namespace)}/${app.pod}/ephemeralcontainers?dryRun=All`,
    user: lab.clusters.dev.subject,
    unbound: true,
    body: { spec: { ephemeralContainers: [debugContainer({ targetContainerName: "app" })] } },
  });
  expect(aroundTower).toMatchObject({ status: 403, message: expect.stringContaining("process access needs the pod") });

  await panel.getByLabel("Copy", { exact: true }).check();
  const session = { ...app.target, id: await sendRequest(panel, "Start session") };
  await prompt(page);
  await gateway.kill();
  await expect(sessionStatus(page)).toContainText("Reconnecting");
  expect(await mayAttach(app)).toBe(true);

  await support.expire(session);
  await support.runReaper("dev");
  await until("the grant and the copy to be gone", async () => (await leftovers(session)).length === 0);
  await expect.poll(() => mayAttach(app)).toBe(false);
  expect(await support.readyPods("dev", app.namespace)).toEqual([app.pod]);
});
