// A gateway for a file of tests, and a browser for each person in them.
import { test as base, expect } from "@playwright/test";
import { makeApp, signInPage, startGateway } from "../../support/index.js";

export { expect };

/** Gives each test a gateway, throw-away apps and signed-in pages, and fails it on any error in one of the pages. */
export const test = base.extend({
  /** Merged into the gateway's config. */
  config: [{}, { option: true }],

  async gateway({ config }, use) {
    const gateway = await startGateway(config);
    await use(gateway);
    await gateway.kill();
  },

  async newApp({}, use) {
    const apps = [];
    await use(async (options) => {
      const app = await makeApp(options);
      apps.push(app);
      return { ...app, path: `/env/${app.cluster}/${app.namespace}` };
    });
    await Promise.all(apps.map((app) => app.remove()));
  },

  async visit({ browser, gateway }, use) {
    const [contexts, errors] = [[], []];
    /** Without an account, nobody is signed in. */
    await use(async (account, path = "/", options = {}) => {
      const permissions = ["clipboard-read", "clipboard-write"];
      const context = await browser.newContext({ baseURL: gateway.url, permissions, ...options });
      contexts.push(context);
      context.on("weberror", (error) => errors.push(error.error().stack));
      context.on("console", (line) => /Content Security Policy|panicked/.test(line.text()) && errors.push(line.text()));
      const page = await context.newPage();
      await (account ? signInPage(page, gateway, account, path) : page.goto(path));
      // Leaving a page while its program downloads is an error in that page.
      await expect(page.getByRole("main")).toBeAttached();
      return page;
    });
    // Closing a page breaks off its downloads too.
    const whileOpen = [...errors];
    // A page polls, so a route's handler may be under way, and closing its page would make it throw.
    const pages = contexts.flatMap((context) => context.pages());
    await Promise.all(pages.map((page) => page.unrouteAll({ behavior: "ignoreErrors" })));
    await Promise.all(contexts.map((context) => context.close()));
    expect(whileOpen).toEqual([]);
  },
});
