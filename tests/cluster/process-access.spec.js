// Process access in copies, named users and init containers, on real pods.
import { expect, test } from "@playwright/test";
import { apply, lab } from "../support/index.js";
import { imageWithOwnUser, shellLessImage } from "./modes/images.js";
import { IDLE, barePod, cleanedUp, engineer, podWhere, script, shell, stage, start } from "./modes/stage.js";

const TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";
const HELD_APP = { hold: true, process_access: true };

const make = stage();
let gateway;
test.beforeAll(async () => {
  gateway = await make.gateway();
});

const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "db" }, stringData: { password: "s3cret" } };
const fromSecret = (name, secret) => ({ name, valueFrom: { secretKeyRef: { name: secret, key: "password" } } });

/** The app's folder in /proc, as the greeting gives it. */
function appProcess({ terminal }) {
  const greeting = /App files: (\/proc\/\d+)\/root/;
  expect(terminal.output).toMatch(greeting);
  return greeting.exec(terminal.output)[1];
}

test("a held copy shows the files, environment and mounts of an image with no shell, on Flight", async () => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  const [app, image] = await Promise.all([
    make.app({ cluster: "prod", replicas: 0, labels, objects: [secret] }),
    shellLessImage(),
  ]);
  const container = {
    name: "app",
    image,
    env: [fromSecret("PASSWORD", "db"), fromSecret("OTHER", "missing")],
    volumeMounts: [{ name: "db", mountPath: "/etc/db" }],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
  };
  const spec = {
    containers: [container],
    volumes: [{ name: "db", secret: { secretName: "db" } }],
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
  };
  await apply("prod", barePod(app.namespace, "api", spec));
  await podWhere(app, "api", ({ status }) => status.containerStatuses?.[0].state.waiting?.message);

  const target = { ...app.target, pod: "api", ...HELD_APP };
  const [unnamed, named] = await Promise.all([
    shell(gateway, target),
    shell(gateway, { ...target, user: 1234, group: 1234 }),
  ]);
  expect(named.told).toContain("The requester named the user 1234 and the group 1234 for app");
  const held = appProcess(named);
  expect(await named.run(`cat ${held}/cwd/settings`)).toBe("from the image");
  expect(await named.run(`cat ${held}/root/etc/db/password; echo`)).toBe("s3cret");
  expect(await named.run(`ls ${held}/root/bin/sh`)).toContain("No such file");
  const environment = await named.run(
    `tr '\\0' '\\n' < ${held}/environ | grep -E '^(BAKED|PASSWORD|OTHER)' | sort | xargs`,
  );
  expect(environment).toBe("BAKED=in PASSWORD=s3cret");
  expect(await named.run(`xargs -0 < ${held}/cmdline`)).toBe("/.tower/tower-shell --wait");
  expect(await named.run(`test -s ${held}/root${TOKEN} && test ! -e ${TOKEN} && echo only-there`)).toBe("only-there");

  expect(unnamed.told).toContain("files private to them may be unreadable");
  expect(await unnamed.run(`cat ${appProcess(unnamed)}/root/app/settings`)).toContain("Permission denied");
  expect(await unnamed.run(`grep -c PASSWORD=s3cret ${appProcess(unnamed)}/environ`)).toBe("1");
  await Promise.all([named.end(), unnamed.end()]);
});

test("a running copy shares its processes, and a live shell runs as the user that was named", async () => {
  const app = await make.app({ replicas: 0, objects: [secret] });
  const image = await imageWithOwnUser();
  const container = script("app", IDLE, { image, env: [fromSecret("PASSWORD", "db")] });
  await apply("dev", barePod(app.namespace, "api", { containers: [container] }));
  await podWhere(app, "api", ({ status }) => status.phase === "Running");

  const asked = { ...app.target, pod: "api", process_access: true, user: 1234, group: 5678 };
  const refused = await (await engineer(gateway)).tryCreateSession({ ...asked, group: undefined });
  expect([refused.status, refused.body.detail]).toEqual([422, expect.stringMatching(/^group: name the group too/)]);

  const sessions = await Promise.all([shell(gateway, asked), shell(gateway, { ...asked, mode: "live" })]);
  for (const session of sessions) {
    expect(await session.run("echo $(id -u):$(id -g)")).toBe("1234:5678");
    expect(await session.run(`grep -c PASSWORD=s3cret ${appProcess(session)}/environ`)).toBe("1");
  }
  await Promise.all(sessions.map((session) => session.end()));
});

test("an init container can be chosen, with its own volumes and environment", async () => {
  const app = await make.app({ replicas: 0, objects: [secret] });
  const migrate = script("migrate", "exit 4", {
    env: [{ name: "STEP", value: "migrate" }],
    volumeMounts: [{ name: "db", mountPath: "/etc/db" }],
  });
  const volumes = [{ name: "db", secret: { secretName: "db" } }];
  await apply(
    "dev",
    barePod(app.namespace, "api", { initContainers: [migrate], containers: [script("app", IDLE)], volumes }),
  );
  await podWhere(app, "api", ({ status }) => status.initContainerStatuses?.[0].restartCount);

  const session = await shell(gateway, {
    ...app.target,
    pod: "api",
    container: "migrate",
    volume_access: true,
    ...HELD_APP,
  });
  expect(await session.run("cat /pod-volumes/db/password; echo")).toBe("s3cret");
  expect(await session.run(`grep -c STEP=migrate ${appProcess(session)}/environ`)).toBe("1");
  await session.end();
});

test("the released debug image cannot hold an app, and the record names the upgrade", async () => {
  const [app, released] = await Promise.all([make.app(), make.gateway({ debug: { image: lab.released_debug_image } })]);
  const { client, id } = await start(released, { ...app.target, ...HELD_APP });
  const session = await cleanedUp(client, id);
  expect(session.end_reason).toBe("failed_to_start");
  expect(session.end_detail).toContain("Process access in a held copy needs an upgrade of the debug image");
});
