// What really ran: from a real shell in the lab to the record, History, cosign and another player.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as support from "../support/index.js";
import { listed, standing } from "./player/steps.js";
import { audit } from "./screens/audit.js";
import { expect, test } from "./screens/people.js";
import { enter, link, prompt, region, screen } from "./screens/steps.js";

const { cosignVerify, downloadEvidence, readyPods, sha256, signIn } = support;
const PEER = fileURLToPath(new URL("../../node_modules/asciinema-player/dist/bundle", import.meta.url));

const SCRIPT = "id -u > /dev/null; jq -n '\"unmasked\" | length * 111'\n";
const HIDING = `echo ${Buffer.from(SCRIPT).toString("base64")} | base64 -d | sh`;
const IN_A_PANE = "env uname -s; tmux kill-server";

test("a program hidden in base64 is found from History, and cosign and asciinema-player accept its recording", async ({
  gateway,
  visit,
  page: peer,
}) => {
  const [owner, [pod]] = await Promise.all([signIn(gateway, "owner"), readyPods("dev", "shop-dev")]);
  const target = { cluster: "dev", namespace: "shop-dev", pod };
  const { id } = await owner.createSession({ ...target, hold: true, download: true, reason: "Checkout answers 502" });
  const terminal = await visit("owner", `/sessions/${id}/terminal`);
  await prompt(terminal);
  await enter(terminal, "tmux");
  await expect(screen(terminal)).toContainText(/\$.*0:bash/);
  await enter(terminal, IN_A_PANE);
  await expect(screen(terminal)).toContainText(/\[server exited\].*\$/);
  await enter(terminal, HIDING);
  await expect(screen(terminal)).toContainText(/888.*\$/);
  expect((await owner.get(`sessions/${id}/download?path=/etc/passwd`)).status).toBe(200);
  await owner.end(id);
  await owner.waitForSession(id, ({ recording }) => recording.anchor === "anchored");

  const page = await visit("auditor", "/history");
  await page.getByLabel("Command or program").fill("unmasked");
  await page.keyboard.press("Enter");
  const hits = region(page, "Sessions").locator(".hits a");
  await expect(hits).toHaveText([/jq -n .*unmasked/]);
  await hits.click();
  await expect(page).toHaveURL(RegExp(`/sessions/${id}\\?t=`));
  await expect(listed(page)).toHaveText(["tmux", "Programs of no known command", IN_A_PANE, HIDING]);
  await expect(page.locator(".player-programs li[data-unnamed]").filter({ hasText: "unmasked" })).toBeVisible();

  const overview = region(page, "At a glance");
  for (const words of ["Whoowner", "WhyCheckout answers 502", "Not needed on Ground", "1 file", "/etc/passwd"]) {
    await expect(overview).toContainText(words);
  }
  await expect(overview.locator(".programs code")).toHaveText([
    "base64",
    "bash",
    "env",
    "id",
    "jq",
    "sh",
    "tmux",
    "uname",
  ]);
  await expect(standing(page)).toHaveText("Verified");
  await audit(page, "traced-record");

  await Promise.all([page.waitForEvent("download"), link(page, "Recording file").click()]);
  await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Transcript" }).click()]);
  const { entries } = (await (await signIn(gateway, "auditor")).get("audit")).body;
  const details = (action) => entries.filter((entry) => entry.action === action).map((entry) => entry.details);
  expect(details("access.downloaded").map(({ file }) => file)).toEqual(["cast", "transcript"]);
  expect(JSON.parse(details("programs.ran")[0].programs)).toMatchObject({ base64: 1, sh: 1, jq: 1, uname: 1 });

  const evidence = await downloadEvidence(owner, id);
  expect(await cosignVerify(evidence.folder)).toMatchObject({ code: 0 });
  const record = JSON.parse(evidence.record);
  expect(record).toMatchObject({ programs_traced: true, recording: { sha256: sha256(evidence.cast) } });

  await peer.setContent("<main></main>");
  await peer.addScriptTag({ path: join(PEER, "asciinema-player.min.js") });
  await peer.addStyleTag({ path: join(PEER, "asciinema-player.css") });
  await peer.evaluate(async (data) => {
    const { AsciinemaPlayer, document } = globalThis;
    const player = AsciinemaPlayer.create({ data }, document.querySelector("main"), { speed: 20, idleTimeLimit: 1 });
    await Promise.all([new Promise((ended) => player.addEventListener("ended", ended)), player.play()]);
  }, evidence.cast);
  await expect(peer.locator("main")).toContainText(/base64 -d \| sh\s*888/);
  await expect(peer.locator("main")).not.toContainText("unmasked");
});
