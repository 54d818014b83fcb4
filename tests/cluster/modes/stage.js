import { expect, test } from "@playwright/test";
import { kubeGet, kubectl, lab, leftovers, makeApp, openTerminal, signIn } from "../../support/index.js";
import { startGateway, tryKubectl, until } from "../../support/index.js";

/** Makes apps and gateways that are removed when the file's tests are over. */
export function stage() {
  const removals = [];
  test.afterAll(() => Promise.all(removals.map((remove) => remove())));
  return {
    async app(options) {
      const app = await makeApp(options);
      removals.push(app.remove);
      return app;
    },
    async gateway(overrides, options) {
      const gateway = await startGateway(overrides, options);
      removals.push(() => gateway.stop());
      return gateway;
    },
    afterwards: (remove) => removals.push(remove),
  };
}

let engineers = 0;

/** Another member of shop-team each time, since one person may have only three sessions open. */
export const engineer = (gateway) => signIn(gateway, `load-${++engineers}`);

/** Requests a session and starts it. On Flight, `approval` is what the teammate answers. */
export async function start(gateway, fields, approval = {}) {
  const client = await engineer(gateway);
  let session = await client.createSession(fields);
  if (session.state === "requested") {
    await (await signIn(gateway, "teammate")).act(session.id, "approve", approval);
    session = await client.act(session.id, "start");
  }
  return { client, session, id: session.id };
}

/** As `start`, and waits for the prompt. */
export async function shell(gateway, fields, approval) {
  const { client, id } = await start(gateway, fields, approval);
  const session = await client.waitForSession(id, "active");
  const terminal = await openTerminal(client, id);
  await terminal.waitForPrompt();
  return {
    client,
    id,
    session,
    terminal,
    run: (command) => terminal.run(command),
    told: told(session),
    pod: () => getPod(session, session.debug.pod),
    /** Ends it, and checks that nothing of it is left. */
    async end() {
      await client.act(id, "end");
      return cleanedUp(client, id);
    },
  };
}

export async function cleanedUp(client, id) {
  const session = await client.settled(id);
  expect(await leftovers(session)).toEqual([]);
  return session;
}

const told = (session) => session.exposure.map(({ text }) => text).join("\n");
export const notes = (session) => session.cleanup.notes.map(({ text }) => text).join("\n");
export const getPod = ({ cluster, namespace }, name) => kubeGet(cluster, ["pod", name, "-n", namespace]);

/** Waits until a pod meets a condition, and gives it. A pod that does not exist is null. */
export const podWhere = (app, name, condition) =>
  until(`the pod ${name} to be ${condition}`, async () => {
    const pod = await getPod(app, name);
    return condition(pod) && (pod ?? true);
  });

/** Leaves no room for another pod, with the quota `full`. Admission ignores a quota until it has been counted. */
export async function fillQuota({ cluster, namespace }, pods) {
  await kubectl(cluster, ["create", "quota", "full", "-n", namespace, `--hard=pods=${pods}`]);
  const probe = ["run", "probe", "-n", namespace, "--image", lab.app_image, "--dry-run=server"];
  await expect.poll(async () => (await tryKubectl(cluster, probe)).stderr).toContain("exceeded quota: full");
}

/** A container that runs a shell script. */
export const script = (name, text, fields = {}) => ({
  name,
  image: lab.app_image,
  command: ["sh", "-c", text],
  ...fields,
});

export const IDLE = "trap exit TERM; sleep 3600 & wait";

/** A pod without a controller. */
export const barePod = (namespace, name, spec, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, namespace, ...metadata },
  spec: { terminationGracePeriodSeconds: 1, ...spec },
});
