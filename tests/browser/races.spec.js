// Whoever loses a race is told, keeps their text, and is offered the next step.
import { signIn } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { button, onShop, region } from "./screens/steps.js";

const loss = (page) => page.locator(".loss");

/** Lets `rival` finish after the page has sent this step, and before the gateway gets it. */
function overtake(page, step, rival) {
  const handler = (route) => rival().then(() => route.continue());
  return page.route(`**/api/v1/sessions/*/${step}`, handler, { times: 1 });
}

test("Deny loses to Approve, the Cancel that follows loses to Start, and End then works", async ({
  gateway,
  visit,
}) => {
  const [owner, admin] = await Promise.all([signIn(gateway, "owner"), signIn(gateway, "admin")]);
  const { id } = await owner.createSession(await onShop());
  const page = await visit("teammate", `/sessions/${id}`);
  const note = "Not during the freeze";

  await page.getByLabel("Note").fill(note);
  await overtake(page, "deny", () => admin.act(id, "approve"));
  await button(page, "Deny").click();
  await expect(loss(page).getByRole("alert")).toHaveText("Your decision was not saved. admin approved the request.");
  await expect(loss(page)).toContainText(note);
  await expect(loss(page)).toBeFocused();
  await audit(page, "lost-decision");

  await button(loss(page), "Cancel request").click();
  await expect(page.getByRole("dialog").getByLabel("Note (optional)")).toHaveValue(note);
  await overtake(page, "end", () => owner.act(id, "start"));
  await button(page.getByRole("dialog"), "Cancel request").click();
  await expect(loss(page)).toContainText("Your cancellation was not saved. owner has started the session");
  expect((await owner.session(id)).end_reason).toBeNull();

  await button(loss(page), "End session").click();
  await button(page.getByRole("dialog"), "End session").click();
  await expect(page.locator(".ending")).toContainText("teammate ended the session.");
  await expect(loss(page)).toHaveCount(0);
  expect(await owner.settled(id)).toMatchObject({ end_reason: "ended_by_person", end_detail: note });
});

test("a form that is removed while someone types in it leaves them their text", async ({ gateway, visit }) => {
  const [owner, admin] = await Promise.all([signIn(gateway, "owner"), signIn(gateway, "admin")]);
  const target = await onShop();
  const page = await visit("teammate");
  const expectLoss = async (words, text) => {
    await expect(loss(page).getByRole("alert")).toHaveText(words);
    await button(loss(page), "Copy your text").click();
    await expect.poll(() => page.evaluate("navigator.clipboard.readText()")).toBe(text);
    await button(loss(page), "Dismiss").click();
    await expect(loss(page)).toHaveCount(0);
  };

  await test.step("a decision, by a withdrawal", async () => {
    const { id } = await owner.createSession(target);
    await page.goto(`/sessions/${id}`);
    await page.getByLabel("Note").fill("Which pod is sl");
    await owner.act(id, "end");
    await expectLoss("Your decision was not saved. The request had ended by then.", "Which pod is sl");
    await expect(page.locator(".ending")).toHaveText("owner withdrew the request.");
  });

  await test.step("a cancellation, by another", async () => {
    const { id } = await owner.createSession(target);
    await admin.act(id, "approve");
    await page.goto(`/sessions/${id}`);
    await button(page, "Cancel request").click();
    await page.getByLabel("Note (optional)").fill("Fixed by the rollback");
    await admin.act(id, "end");
    await expectLoss("Your note was not saved. It had ended by then.", "Fixed by the rollback");
  });

  await test.step("a review, by another", async () => {
    const { session: id } = (await admin.tryCreateSession({ ...target, pod: "gone", glass_broken: true })).body;
    await page.goto(`/sessions/${id}`);
    await page.getByLabel("What you found").fill("There was no incident.\nThe pod");
    await owner.act(id, "review", { verdict: "justified", note: "Agreed on the call" });
    await expect(region(page, "Review")).toContainText("Agreed on the call");
    await audit(page, "lost-review");
    await expectLoss(
      "Your review was not saved. owner reviewed the session, and found it justified. A session has only one review.",
      "There was no incident.\nThe pod",
    );
  });
});

test("a winner is told of no loss, though the update overtakes the answer, and keeps the focus", async ({
  gateway,
  visit,
}) => {
  const owner = await signIn(gateway, "owner");
  const { id } = await owner.createSession(await onShop());
  const page = await visit("teammate", `/sessions/${id}`);
  let letAnswerThrough;
  const mayAnswer = new Promise((resolve) => (letAnswerThrough = resolve));
  await page.route("**/approve", async (route) => {
    const response = await route.fetch();
    await mayAnswer;
    await route.fulfill({ response });
  });
  await page.getByLabel("Note").fill("Go ahead");
  await button(page, "Approve").press("Enter");
  await expect(region(page, "Ready to start")).toBeFocused();
  await expect(loss(page)).toHaveCount(0);
  letAnswerThrough();

  await page.keyboard.press("Tab");
  await expect(button(page, "Cancel request")).toBeFocused();
  await page.keyboard.press("Enter");
  await page.getByLabel("Note (optional)").press("Enter");
  await expect(page.locator(".ending")).toHaveText("teammate cancelled the approval.");
  await expect(page.locator(".ending")).toBeFocused();
  await expect(loss(page)).toHaveCount(0);
});
