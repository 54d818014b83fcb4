// What the home page downloads, as Chromium counts it on the wire: headers, compressed bodies and API calls.
import { signIn } from "../../support/index.js";

export async function home(bench) {
  const { gateway, app } = bench;
  const page = await (await bench.browser()).newPage();
  bench.defer(() => page.close());
  const cookies = (await signIn(gateway, "owner")).cookie.split("; ").map((cookie) => cookie.split("="));
  await page.context().addCookies(cookies.map(([name, value]) => ({ name, value, url: gateway.url })));

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  const urls = new Map();
  let loads;
  devtools.on("Network.requestWillBeSent", ({ requestId, request }) => urls.set(requestId, request.url));
  devtools.on("Network.loadingFinished", ({ requestId, encodedDataLength }) =>
    loads.push({ url: urls.get(requestId), kilobytes: encodedDataLength / 1000 }),
  );
  const visit = async () => {
    loads = [];
    await page.goto("about:blank");
    await page.goto(gateway.url, { waitUntil: "networkidle" });
    await page.getByText(app.app).first().waitFor();
    return loads;
  };
  const total = (some) => [some.reduce((sum, { kilobytes }) => sum + kilobytes, 0)];

  const [first, second] = [await visit(), await visit()];
  const assets = second.filter(({ url }) => url?.includes("/assets/"));
  loads = [];
  await page.getByRole("link", { name: "History", exact: true }).click();
  await page.getByRole("heading", { name: "History" }).waitFor();
  const screens = loads.filter(({ url }) => /\/assets\/screens-.*\.wasm$/.test(url));
  return [
    { measure: "Home page, first visit", unit: "KB", tower: total(first), target: { atMost: 450 } },
    { measure: "Home page, next visit", unit: "KB", tower: total(second) },
    { measure: "Of that, assets fetched again", unit: "KB", tower: total(assets), target: { atMost: 0 } },
    { measure: "The other screens, on first leaving it", unit: "KB", tower: total(screens) },
  ];
}
