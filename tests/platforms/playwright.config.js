// One project for each platform. `run` gives each the lab that it needs. See docs/tested.md.
import { defineConfig } from "@playwright/test";
import base from "../../playwright.config.js";

const cluster = (...names) => names.map((name) => `tests/cluster/${name}.spec.js`);
const own = (name) => `tests/platforms/${name}.spec.js`;

export default defineConfig({
  ...base,
  testDir: "..",
  testIgnore: [],
  outputDir: "../../target/test-results",
  workers: 1,
  projects: [
    { name: "traefik", testMatch: own("traefik") },
    {
      name: "kubernetes-1.30",
      testMatch: [own("kubernetes-1.30"), ...cluster("policies", "rollout", "doctor")],
      // That one expects Argo CD, which extra nodes lack.
      grepInvert: /the lab passes/,
    },
    { name: "pod-limits", testMatch: [own("busy-shell"), ...cluster("live-memory")] },
    {
      name: "cgroup-v2",
      testMatch: [own("cgroup-v2"), ...cluster("live-memory")],
      timeout: 1_800_000,
      expect: { timeout: 300_000 },
    },
    {
      name: "firefox",
      testMatch: own("firefox"),
      // Playwright's own Firefox is patched. This channel drives a stock one, over WebDriver BiDi.
      use: {
        browserName: "firefox",
        channel: "moz-firefox",
        launchOptions: { executablePath: `${import.meta.dirname}/start-firefox.js` },
      },
    },
    { name: "musl", testMatch: [own("musl"), ...cluster("shell", "process-access")] },
  ],
});
