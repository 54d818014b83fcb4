// The chart's ServiceMonitor, alert rules and dashboard, against a real Prometheus that scrapes real gateways.
// No Prometheus Operator runs here, so the test writes the scrape config that one would.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { clusterThrough, freePort, lab, makeApp, scratchFolder, signIn, startGateway } from "../support/index.js";
import { tcpProxy, until } from "../support/index.js";
import { spawnServer } from "../support/process.js";
import { CHART } from "./release.js";
import { renderObjects } from "./render.js";

const NAMESPACE = "platform";

/** A release's objects, by their kind. */
async function render(release, monitoring = {}) {
  const on = { enabled: true };
  const values = {
    image: "tower",
    config: 'public_url = "https://tower.example.com"',
    monitoring: { serviceMonitor: on, rules: on, dashboard: on, ...monitoring },
  };
  const objects = await renderObjects(release, CHART, ["-n", NAMESPACE, "--values", "-"], JSON.stringify(values));
  return Object.fromEntries(objects.map((one) => [one.data?.["tower.json"] ? "Dashboard" : one.kind, one]));
}

/** Scrapes each port as the release of that name, and evaluates that release's rules. */
async function startPrometheus(port, ports) {
  const cwd = scratchFolder();
  const jobs = Object.entries(ports).map(async ([release, target]) => {
    const { Service, ServiceMonitor, PrometheusRule } = await render(release);
    writeFileSync(join(cwd, `${release}.rules`), JSON.stringify(PrometheusRule.spec));
    return {
      job_name: Service.metadata.name,
      metrics_path: ServiceMonitor.spec.endpoints[0].path,
      static_configs: [{ targets: [`127.0.0.1:${target}`], labels: { namespace: Service.metadata.namespace } }],
    };
  });
  const global = { scrape_interval: "1s", evaluation_interval: "1s" };
  const config = { global, rule_files: ["*.rules"], scrape_configs: await Promise.all(jobs) };
  writeFileSync(join(cwd, "prometheus.yml"), JSON.stringify(config));
  const env = { ...process.env, PATH: `${lab.bin}:${process.env.PATH}` };
  const server = spawnServer("prometheus", [`--web.listen-address=127.0.0.1:${port}`], { cwd, env, stdio: "ignore" });
  await until("Prometheus", () => {
    if (server.exitCode !== null) throw new Error(`Prometheus exited; its config is in ${cwd}`);
    return fetch(`http://127.0.0.1:${port}/-/ready`).then(
      ({ ok }) => ok,
      () => false,
    );
  });
  const ask = async (path, parameters) => {
    const reply = await (
      await fetch(`http://127.0.0.1:${port}/api/v1/${path}?${new URLSearchParams(parameters)}`)
    ).json();
    expect(reply, JSON.stringify(parameters)).toMatchObject({ status: "success" });
    return reply.data;
  };
  return {
    ask,
    query: async (query) => (await ask("query", { query })).result,
    rules: async (release) => (await ask("rules", {})).groups.find(({ name }) => name === release).rules,
    stop: () => server.kill("SIGKILL"),
  };
}

test("the ServiceMonitor selects the gateway's Service and its port, and alerts can be left out", async () => {
  const rules = { enabled: true, disabled: ["TowerGlassBroken"] };
  const { Service, ServiceMonitor, PrometheusRule, Dashboard } = await render("own", {
    rules,
    labels: { release: "a" },
  });
  expect(Service.metadata.labels).toMatchObject(ServiceMonitor.spec.selector.matchLabels);
  expect(ServiceMonitor.spec.endpoints).toEqual([
    { port: Service.spec.ports[0].name, path: "/metrics", interval: "30s" },
  ]);
  expect([ServiceMonitor, PrometheusRule].map(({ metadata }) => metadata.labels.release)).toEqual(["a", "a"]);
  const alerts = PrometheusRule.spec.groups[0].rules.map(({ alert }) => alert);
  expect([alerts.includes("TowerDown"), alerts.includes("TowerGlassBroken")]).toEqual([true, false]);
  expect(Dashboard.metadata.labels.grafana_dashboard).toBe("1");
  expect(Dashboard.data["tower.json"].trim()).toBe(
    readFileSync(join(CHART, "monitoring/dashboard.json"), "utf8").trim(),
  );
});

test("every alert is raised by its fault and by no healthy gateway, and every panel has data", async () => {
  const [prod, store] = [await clusterThrough("prod"), await tcpProxy(lab.store.endpoint)];
  const [app, well, ill] = await Promise.all([
    makeApp(),
    startGateway(),
    startGateway({
      cluster: { prod: { kubeconfig: prod.kubeconfig } },
      store: { endpoint: store.url },
      evidence: { log: null },
      times: { review_reminder: 1 },
    }),
  ]);
  const admin = await signIn(ill, "admin");
  prod.cut();
  await ill.restart({ oidc: { client_secret: "wrong" } });
  const port = await freePort();
  // `mute` answers, and has none of Tower's metrics: it is Prometheus itself.
  const prometheus = await startPrometheus(port, {
    well: well.port,
    ill: ill.port,
    gone: await freePort(),
    mute: port,
  });
  try {
    await until("a first scrape", async () => (await prometheus.query('tower_connections{job="ill"}')).length > 0);
    const { id } = await admin.createSession({ ...app.target, hold: true });
    await admin.waitForSession(id, "active");
    store.cut();
    await admin.act(id, "end");
    const glass = { cluster: "prod", namespace: "shop-prod", pod: "api", container: "app", glass_broken: true };
    expect((await admin.tryCreateSession(glass)).status).toBe(503);

    // Alerts that wait out their `for` count too.
    const raised = async (release) => {
      const alerts = (await prometheus.rules(release)).flatMap(({ alerts }) => alerts);
      return alerts.map(({ labels, annotations }) => `${labels.alertname} ${labels.severity}: ${annotations.summary}`);
    };
    const expected = [
      "TowerClusterUnreachable critical: Tower cannot reach the cluster prod.",
      "TowerCheckFailing critical: Tower's doctor reports a failure in Sign-in: Client credentials.",
      "TowerCheckWarning info: Tower's doctor warns of Recordings: Transparency log.",
      "TowerReviewsOverdue warning: Overdue reviews in Tower: 1.",
      "TowerGlassBroken warning: Someone broke the glass in Tower.",
      "TowerSessionsFailing warning: A Tower session on flight ended with FailedToStart.",
      expect.stringMatching(/^TowerCleanupStuck warning: /),
      expect.stringMatching(/^TowerServerErrors warning: Tower answers [\d.]+% of/),
    ];
    const whileRefused = async () => {
      expect((await admin.get("environments/prod/shop-prod")).status).toBe(503);
      return raised("ill");
    };
    await expect.poll(whileRefused, { timeout: 90_000 }).toEqual(expect.arrayContaining(expected));
    expect(await raised("gone")).toEqual(["TowerDown critical: No Tower gateway answers Prometheus."]);
    expect(await raised("mute")).toEqual([expect.stringMatching(/^TowerChecksStale warning: .* 127.0.0.1:\d+ /)]);
    // The lab may have warnings of its own.
    const serious = async () => (await raised("well")).filter((alert) => !alert.startsWith("TowerCheckWarning"));
    await expect.poll(serious).toEqual([]);
    const seen = (await Promise.all(["ill", "gone", "mute"].map(raised))).flat().map((alert) => alert.split(" ")[0]);
    const rules = await prometheus.rules("well");
    expect(new Set(seen)).toEqual(new Set(rules.map(({ name }) => name)));
    expect(rules.filter(({ health }) => health !== "ok")).toEqual([]);

    const { panels, templating } = JSON.parse((await render("ill")).Dashboard.data["tower.json"]);
    const variables = { job: "ill", namespace: NAMESPACE, __range: "1h", __rate_interval: "5m" };
    const filled = (text) => text.replace(/\$(\w+)/g, (_, name) => variables[name]);
    for (const { name, query } of templating.list.filter(({ type }) => type === "query")) {
      const [, series, label] = /^label_values\((.*), (\w+)\)$/.exec(filled(query));
      expect(await prometheus.ask(`label/${label}/values`, { "match[]": series })).toContain(variables[name]);
    }
    for (const { title, targets } of panels) {
      for (const { expr, legendFormat = "" } of targets) {
        const [first] = await prometheus.query(filled(expr));
        expect(Number(first?.value[1]), title).not.toBeNaN();
        for (const [, label] of legendFormat.matchAll(/{{(\w+)}}/g)) expect(first.metric, title).toHaveProperty(label);
      }
    }
  } finally {
    prometheus.stop();
    store.restore();
    await until("the clean-up", async () =>
      (await admin.get("sessions")).body.sessions.every(({ cleanup }) => cleanup.done),
    );
    await Promise.all([well.kill(), ill.kill(), app.remove()]);
  }
});
