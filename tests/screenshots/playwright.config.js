// Takes the screenshots in docs/images. See docs/contributing.md.
import { defineConfig } from "@playwright/test";
import base from "../../playwright.config.js";

export default defineConfig({
  ...base,
  testDir: ".",
  testMatch: "take.js",
  outputDir: "../../target/test-results",
  workers: 1,
});
