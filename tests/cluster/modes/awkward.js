import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../support/index.js";

const { base, groups } = JSON.parse(readFileSync(join(root, "shared/plan/src/awkward_pods.json"), "utf8"));

export const TRAITS = Object.values(groups).flatMap(Object.keys);

/** A whole number below `count` that depends only on the seed. */
export const pick = (count, ...seed) => createHash("sha256").update(seed.join("/")).digest().readUInt32BE() % count;

function merge(into, from) {
  if (Array.isArray(into)) {
    const namesake = (items, { name }) => name && items.find((item) => item.name === name);
    const merged = into.map((item) => merge(item, namesake(from, item) ?? {}));
    return [...merged, ...from.filter((item) => !namesake(into, item))];
  }
  if (into?.constructor !== Object) return from;
  return { ...into, ...Object.fromEntries(Object.keys(from).map((key) => [key, merge(into[key], from[key])])) };
}

/** The nth pod. Each run of (traits + 1) pods has every trait of a group once and lacks it once, in a seeded order. */
export function awkwardPod(n, extra) {
  const traits = [];
  let pod = base;
  for (const [group, choices] of Object.entries(groups)) {
    const names = [...Object.keys(choices), ""];
    const place = (name) => pick(1e9, group, Math.floor(n / names.length), name);
    const name = names.sort((a, b) => place(a) - place(b))[n % names.length];
    if (!name) continue;
    traits.push(name);
    pod = merge(pod, choices[name]);
  }
  return { traits, pod: merge(merge(pod, extra), { metadata: { name: `p${n}-${pod.metadata.name}` } }) };
}
