// What a busy live shell does to the app, with which it shares the pod's CPU limit. It prints what it measured.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { shell, stage } from "../cluster/modes/stage.js";
import { apiServer, podsIn } from "../cluster/policies/api-server.js";
import { lab } from "../support/index.js";

const make = stage();

test("a busy loop gets no more than the pod's CPU limit, and the app still answers", async () => {
  const resources = { limits: { cpu: "200m" } };
  const [gateway, app] = await Promise.all([make.gateway(), make.app({ container: { resources } })]);
  const session = await shell(gateway, { ...app.target, mode: "live" });
  const api = apiServer(lab.clusters.dev);

  async function medianAnswer() {
    const millis = [];
    for (let count = 0; count < 101; count++) {
      // At any point of the scheduler's period of 100 ms.
      await sleep(50 + ((count * 37) % 100));
      const started = performance.now();
      expect(await api.must({ path: `${podsIn(app.namespace)}/${app.pod}:8080/proxy/` })).toEqual({ text: "ok\n" });
      millis.push(performance.now() - started);
    }
    return millis.sort((a, b) => a - b)[50].toFixed(0);
  }

  const quiet = await medianAnswer();
  const loop = session.run("TIMEFORMAT=%P; time until read -t 0; do :; done; read");
  const busy = await medianAnswer();
  session.terminal.type("\r");
  const percent = Number(/\d+\.\d+/.exec(await loop)[0]);
  console.log(`The app's median answer: ${quiet} ms, and ${busy} ms beside a loop that got ${percent}% of a processor`);
  expect(percent).toBeLessThan(22);
  await session.end();
});
