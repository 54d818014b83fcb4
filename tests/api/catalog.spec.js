// Owners and teams from Backstage's catalog, as files and from a stand-in for its API.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { scratchFolder, signIn, startGateway, tower } from "../support/index.js";
import { DATABASES, expectProblem, finding, notices, openStage, read } from "./oversight/stage.js";
import { BACKSTAGE_TOKEN, backstage, user } from "./oversight/stand-ins.js";

const teamsOf = async (client) => (await read(client, "me")).actor.teams;
const ownerOfShop = async (client) =>
  (await read(client, "apps/shop")).environments.find(({ namespace }) => namespace === "shop-prod").team;

const shop = (owner) => `
apiVersion: backstage.io/v1alpha1
kind: Component
metadata:
  name: storefront
  namespace: retail
  annotations: {backstage.io/kubernetes-id: shop}
spec: {type: service, lifecycle: production, owner: "${owner}"}
`;

const PEOPLE = `
kind: Group
metadata: {name: Payments, namespace: retail}
spec: {type: team, children: [], members: [default/outsider]}
---
kind: User
metadata: {name: outsider}
spec: {memberOf: [], profile: {email: Outsider@Example.com}}
---
kind: User
metadata: {name: on-call, namespace: retail}
spec: {memberOf: [payments], profile: {displayName: On call, email: owner@example.com}}
`;

test("files name the owner and the team, are read again, and a broken one changes nothing", async () => {
  const folder = scratchFolder();
  const save = (name, text) => {
    writeFileSync(join(folder, ".draft.yaml"), text);
    renameSync(join(folder, ".draft.yaml"), join(folder, name));
  };
  save("catalog-info.yaml", shop("Payments"));
  save("people.YML", `\ufeff${PEOPLE.replaceAll("\n", "\r\n")}`);
  save("README.md", "# Not: [YAML");
  const accounts = ["teammate", "admin", "outsider", "unverified"];
  const stage = await openStage("SQLite", { catalog: { files: [folder], refresh_seconds: 1 } }, accounts);
  const { gateway, teammate, admin, outsider, unverified, target } = stage;

  expect(await ownerOfShop(admin)).toBe("retail/payments");
  for (const client of [teammate, unverified]) {
    expectProblem(await client.tryCreateSession(target), 403, "Only the app's owners and admins");
  }
  const { id, approvers } = await stage.request(outsider);
  expect(approvers.sort()).toEqual(["On call", "admin"]);
  expect(await notices(await signIn(gateway, "owner"), id)).toMatchObject([{ kind: "approval_needed" }]);

  save("people.YML", "kind: [");
  const health = (check) => () => finding(admin, "Catalog", check);
  await expect.poll(health("Files")).toMatchObject({ level: "warning", detail: expect.stringContaining("people.YML") });
  expect(await teamsOf(outsider)).toContain("retail/payments");

  save("people.YML", PEOPLE.replace("[default/outsider]", "[]"));
  await expect.poll(() => teamsOf(outsider)).toEqual(["user:outsider"]);
  expect(await health("Files")()).toMatchObject({ level: "ok" });

  save("rival.yaml", shop("group:default/rivals"));
  await expect.poll(health("Owners")).toMatchObject({ detail: expect.stringContaining("name different owners") });
  await expect.poll(() => ownerOfShop(admin)).toBe(null);

  save("rival.yaml", shop("group:Retail/payments"));
  await gateway.restart({ apps: { shop: { owner: "named-in-the-config" } } });
  expect(await ownerOfShop(admin)).toBe("named-in-the-config");
  await gateway.stop();
});

test("a file that can't be used stops the start, and is named", async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "empty"));
  writeFileSync(join(folder, "bad.yaml"), `${PEOPLE}---${shop("two words")}`);
  for (const [name, message] of [
    ["missing.yaml", "No such file"],
    ["empty", "it holds no .yaml or .yml file"],
    ["bad.yaml", 'document 4: spec.owner: "two words" is not an entity reference'],
  ]) {
    const { configFile } = await startGateway({ catalog: { files: [join(folder, name)] } }, { start: false });
    const { code, stderr } = await tower(["serve", "--config", configFile]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(`${name}: ${message}`) });
  }
});

for (const database of DATABASES) {
  test(`on ${database}, the API's pages are followed, and its last answer outlives an outage and a restart`, async () => {
    const PAYMENTS = "group:default/payments";
    const portal = await backstage([
      { kind: "API", metadata: { name: "orders" } },
      { kind: "Component", metadata: { name: "orphan" }, spec: {} },
      ...["load-1", "load-2", "load-3", "outsider"].map((account) => user(account, PAYMENTS)),
      { kind: "Component", metadata: { name: "shop" }, relations: [{ type: "ownedBy", targetRef: PAYMENTS }] },
    ]);
    const catalog = { backstage: { url: portal.url, token: BACKSTAGE_TOKEN }, refresh_seconds: 1 };
    const { gateway, admin, outsider } = await openStage(database, { catalog }, ["admin", "outsider"]);
    const health = () => finding(admin, "Catalog", "Backstage");
    const standing = async () => [await ownerOfShop(admin), await teamsOf(outsider)];
    const asRead = ["payments", ["payments", "user:outsider"]];
    await expect.poll(standing).toEqual(asRead);
    expect((await health()).detail).toBe('Left out: "orphan" (spec.owner is missing).');

    portal.fault = ({ url }) => (url.searchParams.has("cursor") ? { status: 500 } : undefined);
    await expect.poll(async () => (await health()).detail).toMatch(/HTTP 500.*still counts/);
    expect(await standing()).toEqual(asRead);
    await gateway.restart();
    expect(await standing()).toEqual(asRead);

    portal.entities = portal.entities.filter(({ metadata }) => !["orphan", "outsider"].includes(metadata.name));
    portal.fault = undefined;
    await expect.poll(health).toMatchObject({ level: "ok" });
    expect(await standing()).toEqual(["payments", []]);
    await gateway.stop();
    portal.close();
  });
}
