import { run } from "../support/index.js";

/** Renders a chart, and gives its objects. */
export async function renderObjects(release, chart, flags, input) {
  const yaml = await run("helm", ["template", release, chart, ...flags], { input });
  // kubectl only turns the YAML into JSON here, and calls no cluster.
  const convert = ["annotate", "--local", "--filename", "-", "unused-", "--output", 'jsonpath={@}{"\\n"}'];
  const lines = (await run("kubectl", convert, { input: yaml })).trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}
