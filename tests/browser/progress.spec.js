// The inbox, the queue and the record follow a request, and the pod that it asks for.
import { kubectl, signIn } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { breakGlass, button, link, onShop, prompt, queue, region } from "./screens/steps.js";

const notices = (page) => region(page, "Notices").getByRole("listitem");

test("open inboxes follow a request that is withdrawn, and one whose approval is cancelled", async ({
  gateway,
  visit,
}) => {
  const [owner, admin, target] = await Promise.all([signIn(gateway, "owner"), signIn(gateway, "admin"), onShop()]);
  const [requester, approver] = await Promise.all([visit("owner", "/inbox"), visit("teammate", "/inbox")]);

  const withdrawn = await owner.createSession({ ...target, reason: "Slow checkout" });
  await expect(notices(approver)).toHaveText([/owner needs approval/]);
  await expect(link(approver, "Inbox 1 unread")).toBeVisible();
  await owner.act(withdrawn.id, "end");
  await expect(notices(approver)).toHaveText([/^owner's request for shop in prod.*Withdrawn.*owner withdrew/]);
  await expect(link(approver, "Inbox")).toBeVisible();

  const { id } = await owner.createSession({ ...target, reason: "Failing refunds" });
  await admin.act(id, "approve");
  await expect(notices(approver).first()).toContainText("admin approved the request.");
  await expect(notices(requester)).toHaveText([/admin approved owner's request/]);
  await link(approver, "Home").click();
  await expect(queue(approver, "Approved, not started")).toContainText("Failing refunds");
  await audit(approver, "queue-approved");

  await admin.act(id, "end", { note: "The rollback fixed it" });
  await expect(notices(requester)).toHaveText([
    /^Unread: admin cancelled the approval of owner's request.*The rollback fixed it/,
    /^owner's request for shop in prod.*Cancelled/,
  ]);
  await audit(requester, "inbox-cancelled");

  await link(approver, "shop").click();
  const rows = region(approver, "Activity").getByRole("listitem");
  await expect(rows.filter({ hasText: "cancelled" })).toContainText(`${id} · owner in prod: Failing refunds`);
  await expect(rows.filter({ hasText: "withdrew" })).toContainText(`${withdrawn.id} · owner in prod: Slow checkout`);
  await audit(approver, "activity");
});

test("glass that fails to start is announced once, waits for review, and leads no outsider to a refusal", async ({
  gateway,
  visit,
}) => {
  const [target, client] = await Promise.all([onShop(), signIn(gateway, "admin")]);
  // With no room for another session, the start fails after the announcement.
  for (const reason of ["One", "Two", "Three"]) await client.createSession({ ...target, reason });
  const [admin, outsider] = await Promise.all([visit("admin", "/env/prod/shop-prod"), visit("outsider", "/inbox")]);
  const panel = await breakGlass(admin, target);
  const submit = button(panel, "Break the glass and start");
  await submit.click();
  const failure = panel.getByRole("alert").filter({ hasText: "The glass is broken, and the session did not start." });
  await expect(failure).toContainText(/End one first\..*Everyone has been told/);
  await expect(submit).toHaveAccessibleDescription("Type shop-prod to confirm.");
  await expect(panel.getByLabel("Reason")).toHaveValue("Checkout answers 502");
  await audit(admin, "glass-failed");
  await submit.press("Enter");
  await link(failure, "Open the record").click();
  await expect(admin.locator(".ending")).toContainText(/The session failed to start\..*Everyone has been told/);
  const { sessions } = (await client.get("sessions?glass_broken=true")).body;
  expect(sessions).toHaveLength(1);

  await expect(notices(outsider)).toHaveText([/admin broke the glass on shop in prod.*The session has ended\./]);
  await expect(notices(outsider).getByRole("link")).toHaveCount(0);
  // The link in a channel.
  await outsider.goto(`/sessions/${sessions[0].id}`);
  await expect(outsider.getByRole("main")).toContainText("admin broke the glass on shop in prod");
  await audit(outsider, "glass-outsider");
  const { entries } = (await client.get(`sessions/${sessions[0].id}/timeline`)).body;
  expect(entries.filter(({ action }) => action.startsWith("refused."))).toEqual([]);

  await expect(link(admin, "Home")).toBeVisible();
  await expect(link(await visit("reviewer"), "Home 1 waiting for you")).toBeVisible();
});

test("a kept pod, a sibling, a busy sibling and a rollout, as the approver and the requester see them", async ({
  gateway,
  newApp,
  visit,
}) => {
  const [app, owner, admin] = await Promise.all([
    newApp({ cluster: "prod", replicas: 2 }),
    signIn(gateway, "owner"),
    signIn(gateway, "admin"),
  ]);
  const [gone, sibling] = app.pods;
  const ask = (reason) => owner.createSession({ ...app.target, mode: "live", reason });
  const [first, second] = [await ask("First"), await ask("Second")];
  const [requester, approver] = await Promise.all([
    visit("owner", `/sessions/${first.id}`),
    visit("teammate", `/sessions/${first.id}`),
  ]);
  const exposes = (page) => region(page, "What this exposes");
  const inApp = (...args) => kubectl("prod", [...args, "-n", app.namespace]);

  await expect(exposes(approver)).toContainText("The pod restarts at the end");
  await approver.getByLabel("Keep the pod").check();
  await expect(exposes(approver)).toContainText("not restarted at the end");
  await inApp("delete", "pod", gone, "--wait=false");
  await expect(region(approver, "Your decision")).toContainText(`The pod ${gone} is gone.`);
  await approver.getByLabel("Note").fill("Keep the heap");
  await button(approver, "Approve").click();
  await expect(exposes(requester)).toContainText("not restarted at the end");
  await expect(region(approver, "Ready to start")).toContainText(`The pod ${gone} is gone.`);

  await requester.getByLabel(sibling).check();
  await button(requester, "Start session").click();
  await prompt(requester);
  await expect(exposes(approver)).toContainText(`The shell runs inside ${sibling}`);
  await expect(exposes(approver)).not.toContainText(RegExp(`${gone}|The pod restarts`));

  await admin.act(second.id, "approve");
  await requester.goto(`/sessions/${second.id}`);
  // The replacement of the pod that is gone.
  await expect(requester.getByRole("radio")).toHaveCount(1);
  await expect(requester.getByLabel(sibling)).toHaveCount(0);
  await audit(requester, "sibling");

  await owner.end(first.id);
  await inApp("set", "env", "deployment", "--all", "RELEASE=2");
  await expect(region(requester, "Ready to start")).toContainText("No pod runs its release now", { timeout: 90_000 });
  await expect(button(requester, "Start session")).toHaveCount(0);
  await audit(requester, "rollout");
  await button(requester, "Withdraw and request again").click();
  await expect(requester.getByRole("dialog").getByLabel("Reason")).toHaveValue("Second");
  expect((await owner.session(second.id)).end_reason).toBe("withdrawn");
});
