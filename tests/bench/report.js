// From samples to figures, verdicts and the table.

/**
 * @typedef {object} Row
 * @property {string} measure
 * @property {string} unit
 * @property {number[]} tower
 * @property {{name: string, samples: number[]}} [peer]
 * @property {{ratioAtMost?: number, ratioAtLeast?: number, atMost?: number}} [target] a ratio is Tower over its peer
 */

/** @type {(samples: number[], share: number) => number} */
export function quantile(samples, share) {
  const sorted = samples.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

function summarise(samples) {
  if (samples.length === 0 || !samples.every(Number.isFinite)) throw new Error(`unusable samples: [${samples}]`);
  const [min, p25, median, p75, max] = [0, 0.25, 0.5, 0.75, 1].map((share) => quantile(samples, share));
  return { median, p25, p75, min, max, samples };
}

/** @param {Row} row */
export function judge({ measure, unit, target, ...row }) {
  const tower = summarise(row.tower);
  const peer = row.peer && { name: row.peer.name, ...summarise(row.peer.samples) };
  const ratio = peer && tower.median / peer.median;
  const { ratioAtMost, ratioAtLeast, atMost } = target ?? {};
  const met = target && (tower.median <= atMost || ratio <= ratioAtMost || ratio >= ratioAtLeast);
  return { measure, unit, tower, peer, ratio, target, met };
}

const figure = (value) => (Math.abs(value) >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3))));

function cell({ median, p25, p75, samples }, unit) {
  return `${figure(median)} ${unit}${samples.length > 1 ? ` (${figure(p25)} to ${figure(p75)})` : ""}`;
}

function goal({ ratioAtMost, ratioAtLeast, atMost }, unit) {
  if (atMost !== undefined) return `at most ${atMost} ${unit}`;
  return ratioAtMost === undefined ? `at least ${ratioAtLeast}x` : `at most ${ratioAtMost}x`;
}

/** Markdown, so that it can go into the docs as it is. @param {ReturnType<typeof judge>[]} rows */
export function table(rows) {
  const lines = [
    ["Measure", "Tower", "Beside", "Ratio", "Target"],
    ...rows.map(({ measure, unit, tower, peer, ratio, target, met }) => [
      measure,
      cell(tower, unit),
      peer ? `${peer.name}: ${cell(peer, unit)}` : "",
      Number.isFinite(ratio) ? `${figure(ratio)}x` : "",
      target ? `${goal(target, unit)}: ${met ? "met" : "MISSED"}` : "",
    ]),
  ];
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const rule = widths.map((width) => "-".repeat(width));
  return lines
    .toSpliced(1, 0, rule)
    .map((line) => `| ${line.map((text, column) => text.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}
