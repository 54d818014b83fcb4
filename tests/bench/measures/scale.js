// A quiet terminal's echo while a company uses the same gateway, and an environment's page against its pods.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { Client, labConfig, signIn, until } from "../../support/index.js";
import { timed } from "../bench.js";
import { CLUSTER, addPeople, appOf, namespaceOf, setRestarts, startCompany } from "../company.js";
import { quantile } from "../report.js";
import { typeLines } from "./terminal.js";

const FULL = { tabs: 200, people: 2000, namespaces: 1000, pods: 1000, podTabs: 20, seconds: 30, rounds: 5 };
const QUICK = { tabs: 20, people: 200, namespaces: 100, pods: 100, podTabs: 4, seconds: 12, rounds: 2 };
const TABS_PER_ADMIN = 20;

const shown = (route, topic = route, polled = false) => ({ route, topic, polled });
const environment = (name) => shown(`environments/${CLUSTER}/${name}`, `environment/${CLUSTER}/${name}`, true);
const EVERY_PAGE = [shown("queue"), shown("inbox")];
const count = (number) => number.toLocaleString("en");

export async function scale(bench) {
  const size = bench.size(FULL, QUICK);
  const teams = appOf(size.namespaces);
  // Tab N is person N's, of team N. Of every ten, four show their team's environment, one History, and five Home.
  const tabs = Array.from({ length: size.tabs }, (_, n) => ({ n, namespace: Math.ceil((n * 5) / 2) }));
  const onEnvironments = tabs.filter(({ n }) => n % 10 < 4);
  const withPods = onEnvironments.map(({ namespace }) => namespace);
  const crowded = { small: size.pods / 10, large: size.pods };
  const company = await startCompany(bench, { namespaces: size.namespaces, withPods, crowded });

  const gateway = await bench.freshGateway({ clusters: [...labConfig(0).clusters, ...company.clusters] });
  await gateway.stop();
  // The admins are spread over the kinds of page.
  const isAdmin = (n) => n % TABS_PER_ADMIN === Math.floor(n / TABS_PER_ADMIN) % 10 && n < size.tabs;
  const groups = Array.from({ length: size.people }, (_, n) => [
    `team-${n % teams}`,
    ...(isAdmin(n) ? ["tower-admins"] : []),
  ]);
  const cookies = await addPeople(gateway, groups);
  await gateway.start();
  const call = async (person, method, path, body) => {
    const reply = await new Client(gateway.url).request(method, path, { body, headers: { cookie: cookies[person] } });
    if (reply.status >= 300) throw new Error(`${path} answered ${reply.status}: ${reply.text}`);
    return reply.body;
  };

  const rows = await pageCosts(bench, gateway, cookies[0], crowded, size.rounds);
  const { shell } = await bench.shell(await signIn(gateway, "owner"));
  await typeLines(shell, 1);

  // Each second someone asks for a session on an environment that a tab shows, or withdraws that request.
  let requested;
  const requestOrWithdraw = async (second) => {
    const { n, namespace } = onEnvironments[Math.floor(second / 2) % onEnvironments.length];
    const target = { cluster: CLUSTER, namespace: namespaceOf(namespace), pod: "pod-0", container: "app" };
    const request = { ...target, mode: "copy", minutes: 15, reason: "Load" };
    if (second % 2) await call(n + teams, "POST", `sessions/${requested.id}/end`, {});
    else requested = await call(n + teams, "POST", "sessions", request);
  };
  const pageOf = ({ n, namespace }) => {
    if (n % 10 < 4) return [environment(namespaceOf(namespace))];
    return [shown("apps"), n % 10 === 4 ? shown("sessions", "history") : shown("clusters")];
  };
  const loads = [
    {
      name: `${size.tabs} tabs, ${count(size.people)} people and ${count(size.namespaces)} namespaces`,
      tabs: tabs.map((tab) => ({ cookie: cookies[tab.n], documents: [...EVERY_PAGE, ...pageOf(tab)] })),
      eachSecond: requestOrWithdraw,
      // A whole minute has each full poll, and each new read of an unchanged namespace, once.
      seconds: size.seconds * 2,
    },
    {
      name: `${size.podTabs} tabs on ${count(size.pods)} pods`,
      tabs: Array(size.podTabs).fill({ cookie: cookies[0], documents: [...EVERY_PAGE, environment("large")] }),
      eachSecond: (second) => setRestarts(company.api, "large", `pod-${second}`, 1),
      seconds: size.seconds,
    },
  ];
  // The idle gateway is measured before and after each load, so that a drift of the machine falls on both.
  let before = await typeFor(shell, size.seconds / 3);
  for (const load of loads) {
    const { delays, requests, events } = await typeUnder(load, gateway, shell);
    const after = await typeFor(shell, size.seconds / 3);
    const peer = { name: "no tab", samples: [quantile([...before, ...after], 0.95)] };
    const measure = `Keystroke echo with ${load.name}, p95`;
    rows.push(
      { measure, unit: "ms", tower: [quantile(delays, 0.95)], peer, target: { ratioAtMost: 2 } },
      { measure: "What those tabs fetch", unit: "requests/s", tower: [requests / load.seconds] },
      { measure: "What they are told", unit: "events/s", tower: [events / load.seconds] },
    );
    before = after;
  }
  return rows;
}

/** An environment's page with ten times the pods: read from the cluster by a fresh gateway, and then from its memory. */
async function pageCosts(bench, gateway, cookie, pods, rounds) {
  const read = async (route) => {
    const answer = await fetch(`${gateway.url}/api/v1/${route}`, { headers: { cookie } });
    if (!answer.ok) throw new Error(`${route} answered ${answer.status}: ${await answer.text()}`);
    return answer.arrayBuffer();
  };
  const parsed = (bytes) => JSON.parse(Buffer.from(bytes));
  const page = (name) => async () => {
    let bytes;
    const milliseconds = await timed(async () => (bytes = await read(environment(name).route)));
    if (parsed(bytes).pods.length !== pods[name]) throw new Error(`the page of ${name} lacks pods`);
    return milliseconds;
  };
  const first = (name) => async () => {
    await gateway.restart();
    await until("the clusters", async () =>
      parsed(await read("clusters")).every((one) => one.reachability === "reachable"),
    );
    // A gateway that has just started checks every namespace's owners.
    await sleep(1000);
    // Opens the connections to the API server.
    await read(environment(namespaceOf(0)).route);
    return page(name)();
  };
  const row = (when, [tower, samples]) => ({
    measure: `An environment's page with ${count(pods.large)} pods, ${when}`,
    unit: "ms",
    tower,
    peer: { name: `with ${count(pods.small)}`, samples },
    target: { ratioAtMost: 10 },
  });
  return [
    row("first reader", await bench.alternate(rounds, first("large"), first("small"))),
    row("later readers", await bench.alternate(rounds * 4, page("large"), page("small"))),
  ];
}

async function typeFor(shell, seconds) {
  const [delays, end] = [[], performance.now() + seconds * 1000];
  while (performance.now() < end) delays.push(...(await typeLines(shell, 1)));
  return delays;
}

/** Opens the load's tabs, and types while they are open and its changes are being made. */
async function typeUnder({ tabs, eachSecond, seconds }, { url }, shell) {
  const crowd = new Worker(new URL("../tab-crowd.js", import.meta.url), { workerData: { url, tabs } });
  const failed = once(crowd, "error").then(([error]) => Promise.reject(error));
  const change = async () => {
    for (let second = 0; second < seconds; second++) await Promise.all([eachSecond(second), sleep(1000)]);
  };
  const measure = async () => {
    await once(crowd, "message");
    const [delays] = await Promise.all([typeFor(shell, seconds), change()]);
    crowd.postMessage("count");
    return { delays, ...(await once(crowd, "message"))[0] };
  };
  return Promise.race([measure(), failed]).finally(() => crowd.terminate());
}
