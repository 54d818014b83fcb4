// Every black-box test runs on Playwright's runner, with or without a browser. See docs/contributing.md.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const folders = (process.env.PATH ?? "").split(delimiter);
const chromium = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => folders.map((folder) => join(folder, name)))
  .find(existsSync);

export default defineConfig({
  testDir: "tests",
  testMatch: "**/*.spec.js",
  // `cargo xtask platforms` runs these, with a config of their own.
  testIgnore: "**/tests/platforms/**",
  outputDir: "target/test-results",
  forbidOnly: true,
  workers: 2,
  reporter: "list",
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.TOWER_CHROMIUM ?? chromium,
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
});
