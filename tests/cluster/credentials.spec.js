// The gateway's credential for a cluster: renewed while it runs, and warned of before it expires.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, test } from "@playwright/test";
import { freePort, kubectl, lab, run, scratchFolder, signIn, startGateway, tower } from "../support/index.js";
import { shell, stage } from "./modes/stage.js";

const make = stage();

/** Writes the gateway's kubeconfig for `dev` with another credential. */
function writeKubeconfig(file, user) {
  const config = JSON.parse(readFileSync(lab.clusters.dev.gateway_kubeconfig, "utf8"));
  config.users[0].user = user;
  writeFileSync(file, JSON.stringify(config));
}

const token = async (duration) =>
  (await kubectl("dev", ["-n", "tower", "create", "token", "gateway-dev", "--duration", duration])).trim();

test("a renewed credential is used without a restart, in the kubeconfig or in a token file", async () => {
  const folder = scratchFolder();
  const [kubeconfig, tokenFile] = ["kubeconfig", "token"].map((name) => join(folder, name));
  writeKubeconfig(kubeconfig, { token: "no-longer-valid" });
  const gateway = await startGateway({ cluster: { dev: { kubeconfig }, prod: null } });
  const owner = await signIn(gateway, "owner");
  const status = () => expect.poll(async () => (await owner.get("environments/dev/shop-dev")).status);
  await status().toBe(502);

  writeKubeconfig(kubeconfig, { token: await token("1h") });
  await status().toBe(200);

  writeFileSync(tokenFile, "no-longer-valid");
  writeKubeconfig(kubeconfig, { tokenFile });
  await status().toBe(502);
  writeFileSync(tokenFile, await token("1h"));
  await status().toBe(200);
  await gateway.stop();
});

test("a cluster that only a proxy can reach gives a shell, with proxy-url", async () => {
  const server = new URL(lab.clusters.dev.server);
  const proxy = createServer().on("connect", (_, client) => {
    const cluster = connect(Number(server.port || 443), server.hostname, () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    pipeline(client, cluster, client, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const config = JSON.parse(readFileSync(lab.clusters.dev.gateway_kubeconfig, "utf8"));
  Object.assign(config.clusters[0].cluster, {
    // Nothing listens there, so the proxy is the only way.
    server: `https://127.0.0.1:${await freePort()}`,
    "tls-server-name": server.hostname,
    "proxy-url": `http://127.0.0.1:${proxy.address().port}`,
  });
  const kubeconfig = join(scratchFolder(), "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(config));
  make.afterwards(() => proxy.close());

  const gateway = await make.gateway({ cluster: { dev: { kubeconfig }, prod: null } });
  const session = await shell(gateway, { ...(await make.app()).target, hold: true });
  expect(await session.run("id -u")).toBe("65532");
  expect((await session.end()).recording.complete).toBe(true);
});

test("the doctor warns of a token or a certificate that expires soon, and not of a fresh token in a file", async () => {
  const folder = scratchFolder();
  const [kubeconfig, tokenFile] = ["kubeconfig", "token"].map((name) => join(folder, name));
  const { configFile } = await startGateway({ cluster: { dev: { kubeconfig }, prod: null } }, { start: false });
  const finding = async (user) => {
    writeKubeconfig(kubeconfig, user);
    return (await tower(["doctor", "--config", configFile])).stdout.match(/^.*Credential: .*$/m)?.[0];
  };
  const forADay = await token("24h");
  expect(await finding({ token: forADay })).toMatch(/warning +Credential: It expires at 20/);
  writeFileSync(tokenFile, forADay);
  expect(await finding({ tokenFile })).toMatch(/ok +Credential: It is valid until 20/);

  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3 -keyout key -out cert -subj /CN=tower";
  await run("openssl", request.split(" "), { cwd: folder });
  const [cert, key] = ["cert", "key"].map((name) => readFileSync(join(folder, name), "base64"));
  expect(await finding({ "client-certificate-data": cert, "client-key-data": key })).toMatch(
    /warning +Credential: It expires/,
  );
});
