// Flight sessions on the oldest Kubernetes that the charts accept. Each start reads the API server's words for a refusal.
import { expect, test } from "@playwright/test";
import { getPod, shell, stage } from "../cluster/modes/stage.js";
import { kubeGet, kubectl, tryKubectl, until } from "../support/index.js";

const make = stage();
let gateway, app;

test.beforeAll(async () => {
  for (const cluster of ["dev", "prod"]) {
    expect(JSON.parse(await kubectl(cluster, ["get", "--raw", "/version"])).gitVersion).toMatch(/^v1\.30\./);
    const node = await kubeGet(cluster, ["node", `${cluster}-node`]);
    expect(node.status.nodeInfo.kubeletVersion).toMatch(/^v1\.30\./);
  }
  const container = { env: [{ name: "FLAVOUR", value: "mint" }] };
  [gateway, app] = await Promise.all([make.gateway(), make.app({ cluster: "prod", replicas: 2, container })]);
});

const FLAVOUR = "cat /proc/[0-9]*/environ 2> /dev/null | tr '\\0' '\\n' | grep -m 1 ^FLAVOUR";

test("an approved copy runs the app beside the shell, and a held one shows its environment", async () => {
  const running = await shell(gateway, { ...app.target, hold: false });
  expect(running.session.tier).toBe("flight");
  expect(await running.run("curl -s --retry 30 --retry-delay 1 --retry-connrefused 127.0.0.1:8080")).toBe("ok");
  expect(await running.end()).toMatchObject({ recording: { complete: true } });

  const held = await shell(gateway, { ...app.target, hold: true, process_access: true });
  expect(await held.run(FLAVOUR)).toBe("FLAVOUR=mint");
  expect(await held.end()).toMatchObject({ recording: { complete: true } });
});

test("an approved live session is recorded and its pod is recycled, and exec is refused", async () => {
  const exec = await tryKubectl("prod", ["exec", "-n", app.namespace, app.pod, "-c", "app", "--", "true"]);
  expect(exec).toMatchObject({ code: 1, stderr: expect.stringContaining("tower-breakglass-no-exec") });

  const live = await shell(gateway, { ...app.target, mode: "live", process_access: true });
  expect(await live.run(FLAVOUR)).toBe("FLAVOUR=mint");
  expect(await live.end()).toMatchObject({ recording: { complete: true } });
  expect((await live.client.recording(live.id)).output).toContain("FLAVOUR=mint");
  await until("the pod to be gone", async () => !(await getPod(app, app.pod)));
});
