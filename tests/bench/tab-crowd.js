// Visible tabs that call the gateway as frontend/src/live.rs does. They run in their own thread, away from the keys that
// are being timed, and parse no answer.
import { once } from "node:events";
import { Agent, get } from "node:http";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import WebSocket from "ws";

const POLL_MS = 10_000;
const FULL_POLL_EVERY = 6;

/** @type {{url: string, tabs: {cookie: string, documents: {route: string, topic: string, polled?: boolean}[]}[]}} */
const { url, tabs } = workerData;
const counts = { requests: 0, events: 0 };

async function open({ cookie, documents }, index) {
  const [agent, tags] = [new Agent({ keepAlive: true }), new Map()];
  const fetchDocument = async ({ route }) => {
    const headers = { cookie, ...(tags.get(route) && { "if-none-match": tags.get(route) }) };
    const [answer] = await once(get(`${url}/api/v1/${route}`, { agent, headers }), "response");
    await finished(answer.resume());
    if (![200, 304].includes(answer.statusCode)) throw new Error(`${route} answered ${answer.statusCode}`);
    tags.set(route, answer.headers.etag);
    counts.requests++;
  };
  // A failure is not handled, so it ends the thread and the measure.
  const fetchAll = (wanted) => Promise.all(documents.filter(wanted).map(fetchDocument));
  await fetchAll(() => true);

  const socket = new WebSocket(`${url.replace(/^http/, "ws")}/api/v1/events`, { headers: { cookie } });
  socket.on("close", () => Promise.reject(new Error("an event stream closed")));
  socket.on("message", (frame) => {
    const { topics } = JSON.parse(frame);
    counts.events++;
    fetchAll(({ topic }) => topics.includes("*") || topics.includes(topic));
  });
  await once(socket, "message");
  let round = index;
  setInterval(() => {
    const isFull = ++round % FULL_POLL_EVERY === 0;
    fetchAll(({ polled }) => isFull || polled);
  }, POLL_MS);
}

await Promise.all(tabs.map((tab, index) => sleep((index / tabs.length) * POLL_MS).then(() => open(tab, index))));
Object.assign(counts, { requests: 0, events: 0 });
parentPort.postMessage("open");
parentPort.on("message", () => parentPort.postMessage(counts));
