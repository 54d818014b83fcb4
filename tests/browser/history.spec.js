// From a search in History to a review, a restriction and the audit log.
import { recordSession, signIn } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { button, link, recordAtRest, region } from "./screens/steps.js";

test("a hit opens its recording, which is reviewed and restricted, and the audit log has it all", async ({
  gateway,
  newApp,
  visit,
}) => {
  const [app, owner] = await Promise.all([newApp(), signIn(gateway, "owner")]);
  const { id } = await recordSession(owner, app.target, "/bin/echo '<b>token</b>' hunter2");

  const page = await visit("teammate", "/history");
  const sessions = region(page, "Sessions");
  await expect(link(page, "Audit")).toHaveCount(0);
  await expect(sessions.getByRole("listitem")).toHaveText([/Not reviewed/]);
  await page.getByLabel("Command or program").fill("<b>TOKEN");
  await page.keyboard.press("Enter");
  const hits = sessions.locator(".hits a");
  await expect(hits).toHaveText([/typed.*'<b>token<\/b>' hunter2/, /ran.*\/bin\/echo '<b>token<\/b>' hunter2/]);
  await expect(hits.locator("mark")).toHaveText(["<b>token", "<b>token"]);
  await expect(sessions.getByRole("status")).toHaveText("1 in all");
  await audit(page, "history-search");
  const found = page.url();
  await hits.last().click();
  await expect(page).toHaveURL(new RegExp(`/sessions/${id}\\?t=\\d+\\.\\d{3}$`));
  await expect(page.locator(".player .xterm-rows")).toContainText("hunter2");

  await recordAtRest(page);
  await expect(button(page, "Restrict this recording")).toHaveCount(0);
  await button(page, "Review it anyway").click();
  await expect(page.getByRole("radio", { name: "Justified", exact: true })).toBeFocused();
  await page.keyboard.press("Space");
  await page.getByLabel("What you found").fill("It printed a token");
  await audit(page, "review-unasked");
  await button(page, "Submit review").click();
  await expect(region(page, "Review")).toContainText("by teammate");

  const own = await visit("owner", `/sessions/${id}`);
  await button(own, "Restrict this recording").click();
  await button(own, "Restrict").click();
  await expect(own.getByRole("dialog").getByRole("alert")).toContainText("say why");
  await own.getByLabel("Reason").fill("It shows a token");
  await audit(own, "restrict");
  await button(own, "Restrict").click();
  await expect(own.getByRole("main")).toContainText("owner restricted this recording");
  await audit(own, "restricted");
  await expect(page.getByRole("main")).toContainText("You can't play this");
  await page.goto(found);
  await expect(sessions).toContainText("No sessions match");
  await expect(page.getByLabel("Command or program")).toHaveValue("<b>TOKEN");

  const auditor = await visit("auditor");
  await link(auditor, "Audit").click();
  const entries = region(auditor, "Entries").getByRole("listitem");
  await entries.getByText("owner restricted the recording").click();
  await expect(entries.getByText("It shows a token")).toBeVisible();
  await audit(auditor, "audit-log");
  await expect(entries.getByText("was refused")).toHaveCount(0);
  // An open page does not search again by itself, so there is one entry for each of the two searches.
  await auditor.goto("/audit?action=access.searched");
  await expect(entries).toHaveText([/teammate searched the commands/, new RegExp(`sessions: ${id}`)]);
  await auditor.getByLabel("Severity").selectOption("Critical");
  await expect(region(auditor, "Entries")).toContainText("No entries match");
  await page.goto("/audit");
  await expect(page.getByRole("alert")).toContainText("Only admins and auditors can read the audit log.");
});
