// The pages about rights, people and service tokens, and the ticket on the request form.
import { Client, signInPage } from "../support/index.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";

const TICKET = "https://issues.example.com/INC-42";
const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const region = (page, name) => page.getByRole("region", { name, exact: true });

test.use({
  config: {
    rights: [{ groups: ["shop-team"], may: ["break_glass", "play_sensitive"], apps: ["shop"], tiers: ["flight"] }],
    flight_ticket: { pattern: "https://issues\\.example\\.com/INC-[0-9]+", example: TICKET },
  },
});

test("an owner learns their rights and gives a ticket; an admin revokes them and makes a token", async ({
  visit,
  gateway,
}) => {
  const owner = await visit("owner");

  await test.step("the account menu leads to what they may do, and why", async () => {
    await button(owner, "Account: owner").click();
    await expect(owner.getByRole("link", { name: "People" })).toHaveCount(0);
    await owner.getByRole("link", { name: "Your rights" }).click();
    await expect(button(owner, "Sign out")).toBeHidden();
    await expect(region(owner, "Team shop-team")).toContainText("You are in the group shop-team");
    await expect(region(owner, "Group shop-team")).toContainText(/Break the glass.*shop on Flight/);
    await audit(owner, "rights");
  });

  await test.step("Flight asks for a ticket", async () => {
    await owner.goto("/env/prod/shop-prod?workload=api");
    await expect(owner.getByRole("checkbox", { name: "Break the glass" })).toBeEnabled();
    await owner.getByLabel("Reason").fill("Checkout answers 502");
    await button(owner, "Request approval").click();
    await expect(owner.getByRole("alert")).toContainText(`Flight needs one, such as ${TICKET}`);
    await audit(owner, "ticket");
    await owner.getByLabel("Ticket link (required on Flight)").fill(TICKET);
    await button(owner, "Request approval").click();
    await expect(owner).toHaveURL(/\/sessions\/\w+$/);
  });

  const admin = await visit("admin", "/access/people");
  const row = (list) => region(admin, list).getByRole("listitem").filter({ hasText: "owner@example.com" });

  await test.step("revoking takes a reason, and signs them out", async () => {
    await button(row("With access"), "Revoke").click();
    await button(admin, "Revoke access").click();
    await expect(admin.getByRole("alert")).toHaveText("Reason: say why.");
    await admin.getByLabel("Reason").fill("Left the company <b>today</b>");
    await audit(admin, "revoke");
    await button(admin, "Revoke access").click();
    await expect(admin.getByText("owner is revoked. Requests and sessions ended: 1.")).toBeVisible();
    await expect(row("Revoked")).toContainText("Left the company <b>today</b>");
    await expect(owner.getByRole("link", { name: /Sign in/ })).toBeVisible();
    await signInPage(owner, gateway, "owner");
    await expect(owner.getByRole("alert")).toHaveText(/Your access to Tower has been revoked/);
    await audit(owner, "revoked");
    await audit(admin, "people");

    await button(row("Revoked"), "Restore").click();
    await admin.getByLabel("Reason").fill("Came back");
    await button(admin, "Restore access").click();
    await expect(row("With access")).toBeVisible();
    await admin.getByLabel("Find a person").fill("nobody");
    await expect(admin.getByText("Nobody matches")).toBeVisible();
  });

  await test.step("a token's secret is shown once, and works until it is revoked", async () => {
    await admin.getByRole("main").getByRole("link", { name: "Service tokens" }).click();
    await admin.getByLabel("Name").fill("SIEM");
    await button(admin, "Make token").click();
    await button(admin, "Copy token").click();
    await expect(button(admin, "Copied")).toBeVisible();
    const authorization = `Bearer ${await admin.evaluate("navigator.clipboard.readText()")}`;
    const status = async () => (await new Client(gateway.url).get("audit", { authorization })).status;
    expect(await status()).toBe(200);
    await audit(admin, "token-secret");
    await button(admin, "Done").click();
    await expect(admin.getByText("tower_service_")).toHaveCount(0);
    await audit(admin, "tokens");
    await button(region(admin, "Tokens"), "Revoke").click();
    await button(admin, "Revoke token").click();
    await expect(admin.getByText("No service tokens")).toBeVisible();
    expect(await status()).toBe(401);
  });
});
