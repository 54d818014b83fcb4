// The config file, as `tower serve` reads it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { lab, signIn, startGateway, tower } from "../support/index.js";

const serve = (file) => tower(["serve", "--config", file]);

test("a wrong config names the file, the key and the problem", async () => {
  for (const [overrides, problem] of [
    [{ lisen: "127.0.0.1:1" }, "lisen: unknown field `lisen`"],
    [{ public_url: null }, "missing field `public_url`"],
    [{ public_url: "https://tower.example.test/tower" }, "public_url: must be an http or https address without a path"],
    [{ database: "mysql://db" }, "database: must start with sqlite:// or postgres://"],
    [{ debug: { image: "debug:latest" } }, "debug.image: must be pinned by digest"],
    [{ times: { idle: 601 } }, "times.idle: must be 1 to 600 seconds; it may only be shortened"],
    [{ limits: { open_per_person: 4 } }, "limits.open_per_person: must be 1 to 3"],
    [{ cluster: { dev: { tier: "sky" } } }, "clusters[0].tier: unknown variant `sky`"],
    [{ cluster: { prod: { name: "dev" } } }, "clusters[1].name: `dev` is listed twice"],
    [{ cluster: { dev: { kubeconfig: "absent" } } }, "absent"],
    [{ oidc: { client_secret: { env: "ABSENT" } } }, "oidc.client_secret: the variable ABSENT is not set"],
    [{ store: { secret_key: { file: "absent" } } }, "store.secret_key: could not read"],
    [{ evidence: { signing_key: "no key" } }, "evidence: signing_key"],
  ]) {
    const { configFile } = await startGateway(overrides, { start: false });
    const { code, stderr } = await serve(configFile);
    expect.soft([code, stderr]).toEqual([1, expect.stringContaining(`tower: ${configFile}: `)]);
    expect.soft(stderr).toContain(problem);
  }
});

test("a syntax error gives its line and never quotes it", async () => {
  const { configFile } = await startGateway({}, { start: false });
  writeFileSync(configFile, '[oidc]\nclient_secret = "hunter2\n');
  const { code, stderr } = await serve(configFile);
  expect([code, stderr]).toEqual([1, expect.stringContaining("(line 2)")]);
  expect(stderr).not.toContain("hunter2");
});

test("a config and its secrets work as a Windows editor saves them", async () => {
  const gateway = await startGateway({ oidc: { client_secret: { file: "secret.txt" } } }, { start: false });
  writeFileSync(join(gateway.dir, "secret.txt"), `\ufeff${lab.oidc.client_secret} \r\n`, "utf16le");
  writeFileSync(gateway.configFile, `\ufeff${readFileSync(gateway.configFile, "utf8").replaceAll("\n", " \r\n")}`);
  await gateway.start();
  expect((await (await signIn(gateway, "admin")).get("me")).body.actor.admin).toBe(true);
  await gateway.stop();
});
