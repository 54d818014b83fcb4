/**
 * Opens `path` signed in as `account`. Given a browser, it opens a page with cookies of its own, which
 * `page.close()` disposes of; given a page, it uses that one.
 * @param {import("@playwright/test").Browser | import("@playwright/test").Page} browserOrPage
 * @param {{url: string}} gateway
 * @param {string} account
 */
export async function signInPage(browserOrPage, gateway, account, path = "/") {
  const page = "newPage" in browserOrPage ? await browserOrPage.newPage({ baseURL: gateway.url }) : browserOrPage;
  await page.goto(`${gateway.url}/auth/login?${new URLSearchParams({ login_hint: account, return_to: path })}`);
  return page;
}
