// The gateway chart behind a real Ingress controller: TLS, two replicas, no affinity, and a browser.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, expect, test } from "@playwright/test";
import { button, end, evidenceCheck, fillRequest, link, playToTheEnd, prompt } from "../browser/screens/steps.js";
import { enter, queue, region, run, screen, sendRequest } from "../browser/screens/steps.js";
import { stage } from "../cluster/modes/stage.js";
import { Release, startIdentityProvider } from "../install/release.js";
import { lab, postgresDatabase, scratchFolder, signInPage, until } from "../support/index.js";
import { run as runProgram } from "../support/process.js";
import { makeCertificate, startTraefik } from "./traefik.js";

const make = stage();

/** The lab's image is a development build, which reads the frontend from the checkout. This one has it at that path. */
async function imageWithFrontend(name) {
  const [layer, tag] = [join(scratchFolder(), "web.tar"), `${lab.registry}/tower:${name}`];
  const checkout = join(dirname(lab.signing_key), "../..");
  // The path leads through the gateway's folder.
  const folders = [join(checkout, "target/web"), "--no-recursion", join(checkout, "gateway")];
  await runProgram("tar", ["-chf", layer, "--mode=a+rX", ...folders]);
  await runProgram("crane", ["append", "--insecure", "--base", lab.gateway_image, "-f", layer, "--new_tag", tag]);
  return tag;
}

async function install() {
  const provider = await startIdentityProvider();
  const release = new Release(provider.issuer);
  const { name } = release;
  const [traefik, certificate] = await Promise.all([startTraefik(name), makeCertificate()]);
  for (const remove of [provider.stop, traefik.stop, () => release.remove()]) make.afterwards(remove);

  const spec = { controller: "traefik.io/ingress-controller" };
  const metadata = { name, labels: { "app.kubernetes.io/instance": name } };
  await release.create({ apiVersion: "networking.k8s.io/v1", kind: "IngressClass", metadata, spec });
  await release.createSecret(`${name}-tls`, certificate.data);
  await release.createSecret(`${name}-database`, { url: await postgresDatabase() });
  release.config.public_url = traefik.url;
  await release.install({
    image: await imageWithFrontend(name),
    replicas: 2,
    postgres: { secretName: `${name}-database` },
    ingress: { className: name, tlsSecretName: `${name}-tls` },
  });
  return { release, traefik, certificate };
}

test("a Flight session runs through Traefik, stays connected while idle, and outlasts a rolling upgrade", async ({
  launchOptions,
}) => {
  test.slow();
  const [{ release, traefik, certificate }, app] = await Promise.all([install(), make.app({ cluster: "prod" })]);
  const trust = `--ignore-certificate-errors-spki-list=${certificate.pin}`;
  const browser = await chromium.launch({ ...launchOptions, args: [...launchOptions.args, trust] });
  make.afterwards(() => browser.close());

  const probe = await browser.newPage();
  const served = () => traefik.requests().filter(({ DownstreamStatus }) => DownstreamStatus === 200);
  await until("Traefik to use both replicas", async () => {
    await probe.goto(`${traefik.url}/readyz`).catch(() => {});
    return new Set(served().map(({ ServiceAddr }) => ServiceAddr)).size === 2;
  });
  expect((await probe.reload()).headers()["strict-transport-security"]).toContain("max-age");

  const approver = await signInPage(browser, traefik, "teammate");
  const page = await signInPage(browser, traefik, "owner", `/env/prod/${app.namespace}`);
  expect(await page.context().cookies(traefik.url)).toMatchObject([{ secure: true, httpOnly: true }]);
  let sockets = 0;
  page.on("websocket", () => sockets++);
  await sendRequest(
    await fillRequest(page, app.pod, { tick: ["Hold the app in the copy", "Download files"] }),
    "Request approval",
  );
  await link(queue(approver, "To approve"), "Approve or deny").click();
  await button(approver, "Approve").click();
  await expect(region(page, "Ready to start")).toContainText("Approved by teammate");
  await button(page, "Start session").click();
  await prompt(page);
  await run(page, "kept=$((6 * 7))");

  // Traefik gives a request 60 s to be read. Neither the terminal nor the page's events may count as one.
  const endedStreams = () => traefik.requests().filter(({ RequestPath }) => RequestPath.includes("/events")).length;
  const before = { sockets, streams: endedStreams() };
  await sleep(70_000);
  expect(await run(page, "echo $kept-idle")).toBe("42-idle");
  expect({ sockets, streams: endedStreams() }).toEqual(before);

  // One replica holds the session, and the other relays it.
  const terminals = () => traefik.requests().filter(({ RequestPath }) => /^\/api\/.*\/terminal/.test(RequestPath));
  await until("a terminal at each replica", async () => {
    await page.reload();
    await prompt(page);
    expect(await run(page, "echo $kept-again")).toBe("42-again");
    return new Set(terminals().map(({ ServiceAddr }) => ServiceAddr)).size === 2;
  });

  await enter(page, "seq 200000 | tower-send numbers.txt");
  const saved = page.waitForEvent("download");
  await button(page, "Fetch it").click();
  expect(readFileSync(await (await saved).path(), "utf8").split("\n")).toHaveLength(200_001);

  await page.locator(".console textarea").focus();
  await enter(page, 'n=0; until read -t 0.5; do n=$((n + 1)); echo "line-$n"; done');
  await expect(screen(page)).toContainText("line-2");
  await release.upgrade({ limits: { open_per_person: 2 } });
  await enter(page, "");
  await expect(screen(page)).toContainText(/\$\s*$/);
  const count = Number(await run(page, "echo $n"));

  await end(page);
  await link(page, "Open the record").click();
  await expect(await playToTheEnd(page)).toContainText(`line-${count}`);
  await expect(evidenceCheck(page, "signature")).toHaveAttribute("data-outcome", "passed");
  const cast = await page.evaluate(async () => (await fetch(`/api/v1${location.pathname}/recording`)).text());
  const events = cast.trimEnd().split("\n").slice(1).map(JSON.parse);
  const output = events.flatMap(([, code, data]) => (code === "o" ? data : [])).join("");
  expect(output.match(/line-\d+/g)).toEqual(Array.from({ length: count }, (_, index) => `line-${index + 1}`));
});
