import { expect } from "@playwright/test";
import axe from "axe-core";
import { DESKTOP, PHONE } from "./steps.js";

const LOOKS = [
  { viewport: PHONE, colorScheme: "dark" },
  { viewport: DESKTOP, colorScheme: "light" },
];

/**
 * Holds the page as it stands to axe-core's rules, and to its window's width: dark on a phone, then light on a desktop.
 * With TOWER_SCREENSHOTS set to a folder, it also saves a picture of each.
 */
export async function audit(page, name) {
  await expect(page.getByRole("main", { includeHidden: true })).toBeAttached();
  await expect(page.locator(".skeleton")).toHaveCount(0);
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const { viewport, colorScheme } of LOOKS) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    // A terminal follows its new size in the next frame, and is drawn in the one after.
    await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))");
    const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
    const findings = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    const where = `${name}, ${viewport.width} wide`;
    expect.soft(findings, where).toEqual([]);
    expect.soft(await page.evaluate("document.documentElement.scrollWidth"), where).toBeLessThanOrEqual(viewport.width);
    const folder = process.env.TOWER_SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}-${viewport.width}.png`, fullPage: true });
  }
}
