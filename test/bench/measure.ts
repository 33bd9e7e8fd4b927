import { getEncoding } from "js-tiktoken";

let encoding;
export const tokensIn = (text) => (encoding ??= getEncoding("o200k_base")).encode(text).length;

export async function timed(work) {
  const start = performance.now();
  await work();
  return Math.round((performance.now() - start) * 100) / 100;
}

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
export const median = (values) => percentile(values, 0.5);

export async function medianOf(rounds, measure) {
  const values = [];
  for (let round = 0; round < rounds; round++) values.push(await measure());
  return median(values);
}

/** Prints a figure beside its baseline. A target is a ratio to that, or else a limit. Nothing here fails a test. */
export function row(what, value, unit, { baseline, of = "baseline", ratio, limit } = {}) {
  const spelt = (amount) => `${Number(amount.toPrecision(3)).toLocaleString("en")} ${unit}`;
  const most = limit ?? ratio * baseline;
  const parts = [
    `${what}: ${spelt(value)}`,
    baseline !== undefined && `${of} ${spelt(baseline)} (${(value / baseline).toFixed(2)}×)`,
    !Number.isNaN(most) &&
      `target ${limit === undefined ? `${ratio}×` : spelt(limit)}: ${value <= most ? "holds" : "MISSED"}`,
  ];
  process.stdout.write(`${parts.filter(Boolean).join("; ")}\n`);
}
