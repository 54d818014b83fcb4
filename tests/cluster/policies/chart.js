import { join } from "node:path";
import { merge } from "../../support/config.js";
import { lab, root, run, scratchFolder, tryRun } from "../../support/index.js";

/** Renders the policies chart, or one of its templates, for a gateway other than the lab's. */
export function render(overrides, template) {
  const values = { gateway: { user: "second-gateway" }, debugImages: [lab.debug_image], reaper: { image: "tower" } };
  const only = template ? ["--show-only", `templates/${template}`] : [];
  const args = ["template", "second", join(root, "policies"), "--namespace", "second", "--values", "-", ...only];
  return tryRun("helm", args, { input: JSON.stringify(merge(values, overrides)) });
}

/** Unpacks the policies chart of release 0.1.0 from the repository's history, and gives its folder. */
export async function releasedChart() {
  const cwd = scratchFolder();
  await run("git", ["archive", "--output", join(cwd, "chart.tar"), "5b3e64e", "policies"], { cwd: root });
  await run("tar", ["-xf", "chart.tar"], { cwd });
  return join(cwd, "policies");
}
