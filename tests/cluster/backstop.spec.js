// The reaper's CronJob, on its own schedule and with the gateway dead.
import { expect, test } from "@playwright/test";
import { apply, canI, expire, kubeGet, leftovers, makeApp } from "../support/index.js";
import { signIn, startGateway, until } from "../support/index.js";
import { TTL, grant, pod } from "./policies/objects.js";

test("with the gateway killed, the CronJob removes an expired grant and its copy, and nothing else", async () => {
  const [gateway, app, neighbour] = await Promise.all([startGateway(), makeApp(), makeApp()]);
  const metadata = { namespace: app.namespace, labels: { [TTL]: "1s" } };
  const viewers = (name) =>
    grant("", { metadata: { ...metadata, name }, roleRef: { name: "view" }, subjects: [{ kind: "Group", name }] });
  const bystanders = [pod("with-a-ttl", { metadata }), viewers("deployers"), viewers("tower-breakglass-lookalike")];
  try {
    await apply("dev", ...bystanders);
    const owner = await signIn(gateway, "owner");
    const start = async ({ target }) => owner.waitForSession((await owner.createSession(target)).id, "active");
    const [lapsed, current] = await Promise.all([start(app), start(neighbour)]);
    await gateway.kill();

    const mayAttach = () => canI("dev", ["create", "pods", "--subresource", "attach", "-n", app.namespace]);
    const standing = await leftovers(current);
    expect(standing).toHaveLength(2);
    expect(await leftovers(lapsed)).toHaveLength(2);
    expect(await mayAttach()).toBe(true);

    await expire(lapsed);
    const gone = async () => (await leftovers(lapsed)).length === 0;
    await until("the CronJob's next run", gone, { timeout: 200_000, interval: 1000 });

    await expect.poll(mayAttach).toBe(false);
    expect(await leftovers(current)).toEqual(standing);
    const { items } = await kubeGet("dev", ["pods,rolebindings", "-n", app.namespace]);
    const kept = items.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
    expect(kept.sort()).toEqual([app.pod, ...bystanders.map(({ metadata }) => metadata.name)].sort());
  } finally {
    await Promise.all([gateway.kill(), app.remove(), neighbour.remove()]);
  }
});
