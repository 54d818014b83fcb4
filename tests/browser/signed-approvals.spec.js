// Signed approvals as people meet them, with Chromium's virtual authenticator in place of a passkey.
import { join } from "node:path";
import { Cli } from "../support/cli.js";
import { downloadEvidence, readyPods, root, run as runProgram, signIn, towerVerify } from "../support/index.js";
import { signNamespace } from "../support/signed.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { PHONE, breakGlass, button, end, evidenceCheck, fillRequest, link, prompt } from "./screens/steps.js";
import { recordAtRest, region, run, sendRequest } from "./screens/steps.js";

const ON_A_PHONE = { viewport: PHONE, hasTouch: true };

/** Gives the page an authenticator. `touches` has, for each time it was asked to sign, the event that was under way. */
async function addAuthenticator(page) {
  const browser = await page.context().newCDPSession(page);
  await browser.send("WebAuthn.enable");
  const { authenticatorId } = await browser.send("WebAuthn.addVirtualAuthenticator", {
    options: { protocol: "ctap2", transport: "internal", hasUserVerification: true, isUserVerified: true },
  });
  const touches = [];
  await page.exposeFunction("noteTouch", (event) => touches.push(event));
  // Safari refuses a call that comes after the click is over.
  const watch = `{
    const get = navigator.credentials.get.bind(navigator.credentials);
    navigator.credentials.get = (options) => (noteTouch(window.event?.type), get(options));
  }`;
  await page.addInitScript(watch);
  await page.evaluate(watch);
  const verifies = (isUserVerified) => browser.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified });
  return { touches, verifies };
}

/** On the Passkeys page, makes a passkey for one app and lists it with the lab's command. Gives its public key. */
async function makeAndListPasskey(page, app) {
  await button(page, "Make a passkey").click();
  await expect(page.getByText("Not listed yet")).toBeVisible();
  // The browser shows a public key only once.
  await page.reload();
  await page.getByLabel("Apps that it may sign for").fill(app);
  await button(page, "Copy the lines").click();
  await expect(button(page, "Copied")).toBeVisible();
  const lines = await page.evaluate("navigator.clipboard.readText()");
  await runProgram(join(root, "tests/lab/lab"), ["passkey"], { input: lines });
  await expect(page.getByText("This passkey is listed")).toBeVisible();
  return /publicKey: "(.*)"/.exec(lines)[1];
}

test("two people walk a request, its signed approval, the shell and the evidence", async ({
  gateway,
  newApp,
  visit,
}) => {
  const app = await newApp({ cluster: "prod" });
  const list = await signNamespace(app.namespace);
  let key;
  try {
    const owner = await visit("owner", app.path);
    const panel = await fillRequest(owner, app.pod, { tick: ["Process access"] });
    await expect(region(panel, "Signed approvals")).toContainText("A live session, or a held copy");
    await expect(button(panel, "Request approval")).toHaveAccessibleDescription(/process access needs live mode/);
    await panel.getByLabel("Live", { exact: true }).check();
    await expect(region(panel, "What this exposes")).toContainText("No log can be read");
    const id = await sendRequest(panel, "Request approval");

    const teammate = await visit("teammate", `/sessions/${id}`, ON_A_PHONE);
    const passkey = await addAuthenticator(teammate);
    const approve = button(teammate, "Approve with passkey");
    await expect(approve).toHaveAccessibleDescription("Approving needs a listed passkey.");
    await audit(teammate, "signed-no-passkey");
    await link(teammate, "Make a passkey").click();
    key = await makeAndListPasskey(teammate, app.app);
    await audit(teammate, "passkeys");

    const second = await visit("owner", `${app.path}?pod=${app.pod}`);
    await expect(region(second, "Signed approvals")).toContainText(/Can sign.*teammate/);
    await audit(second, "signed-request");

    // A terminal can't sign, so it sends the approver to the page, and waits.
    const cli = await Cli.signedInAs(await signIn(gateway, "teammate"));
    const approving = await cli.open("approve", id);
    await teammate.goto(await cli.openedLink());
    await teammate.setViewportSize(PHONE);
    await expect(region(teammate, "Signed approval")).toContainText("1000, group 1000");
    await teammate.getByLabel("Note").fill("Go ahead");
    await passkey.verifies(false);
    await approve.tap();
    await expect(teammate.getByRole("alert")).toContainText("Nothing was signed or sent");
    await expect(teammate.getByLabel("Note")).toHaveValue("Go ahead");
    await audit(teammate, "signed-approve");
    await teammate.setViewportSize(PHONE);
    await passkey.verifies(true);
    await approve.tap();

    expect([(await approving.exited()).code, approving.text]).toEqual([0, expect.stringContaining("is approved by")]);

    await button(owner, "Start session").click();
    await prompt(owner);
    expect(passkey.touches).toEqual(["click", "click"]);
    expect(await run(owner, "id -u")).toBe("1000");
    await button(owner, "Logs").click();
    await expect(region(owner, "Logs")).toContainText("no right to logs");
    await end(owner);

    await owner.goto(`/sessions/${id}`);
    await recordAtRest(owner);
    await expect(region(owner, "Request")).toContainText("Go ahead");
    await expect(evidenceCheck(owner, "signed_by")).toHaveAttribute("data-outcome", "passed");
    await expect(evidenceCheck(owner, "signed_by")).toContainText(
      /lists for \S+#teammate signed .* names teammate \(teammate@example.com\)/,
    );
    await audit(owner, "signed-record");

    const { tar } = await downloadEvidence(await signIn(gateway, "owner"), id);
    const verified = await towerVerify(tar, {}, ["--approver-key", key]);
    expect(verified).toMatchObject({ code: 0, ok: expect.arrayContaining(["Signed by"]), missing: [] });
    await owner.goto("/verify");
    await owner.locator("input[type=file]").setInputFiles(tar);
    await expect(evidenceCheck(owner, "signed_by")).toHaveAttribute("data-outcome", "passed");
    await expect(owner.locator("[data-standing]")).toHaveAttribute("data-standing", "verified");
  } finally {
    if (key) await list.remove(key);
    await list.close();
  }
});

test("an admin breaks the glass in the demo's signed namespace, with one touch on a phone", async ({ visit }) => {
  const [namespace, admin] = ["ledger-prod", await visit("admin", "/passkeys", ON_A_PHONE)];
  const passkey = await addAuthenticator(admin);
  await expect(region(admin, "Where approvals are signed")).toContainText("ledger / prod");
  const key = await makeAndListPasskey(admin, "ledger");
  try {
    await admin.goto(`/env/prod/${namespace}`);
    const [pod] = await readyPods("prod", namespace, "app=books");
    const panel = await breakGlass(admin, { pod, namespace }, { tick: ["Volume access"] });
    await expect(region(panel, "Signed approvals")).toContainText("credentials from secret:bank-credentials");
    await audit(admin, "signed-glass");
    await admin.setViewportSize(PHONE);
    const id = await sendRequest(panel, "Break the glass and start");
    await prompt(admin);
    expect(passkey.touches).toEqual(["submit"]);
    expect(await run(admin, "cat /pod-volumes/cred*/bank-key; echo")).toBe("sample-bank-key");
    await end(admin);

    await admin.goto(`/sessions/${id}`);
    await expect(evidenceCheck(admin, "signed_by")).toContainText(/lists for \S+#admin signed/);
  } finally {
    await (await signNamespace(namespace)).remove(key);
  }
});
