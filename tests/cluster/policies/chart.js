import { join } from "node:path";
import { merge } from "../../support/config.js";
import { lab, root, tryRun } from "../../support/index.js";

/** Renders the policies chart, or one of its templates, for a gateway other than the lab's. */
export function render(overrides, template) {
  const values = { gateway: { user: "second-gateway" }, debugImages: [lab.debug_image], reaper: { image: "tower" } };
  const only = template ? ["--show-only", `templates/${template}`] : [];
  const args = ["template", "second", join(root, "policies"), "--namespace", "second", "--values", "-", ...only];
  return tryRun("helm", args, { input: JSON.stringify(merge(values, overrides)) });
}
