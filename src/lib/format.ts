const SMALLEST_USD = 0.0001;
const SIZE_UNITS = ["kB", "MB", "GB", "TB"];

/** An amount under ten cents gets up to four decimals, so that a small cost does not look like zero. */
export function formatDollars(amount: number): string {
  if (amount > 0 && amount < SMALLEST_USD) return `<$${SMALLEST_USD}`;
  return amount.toLocaleString("en", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: amount < 0.1 ? 4 : 2,
  });
}

/** A cost that is partly an estimate starts with a tilde. */
export function formatCost({ costUsd, estimatedUsd }: { costUsd: number; estimatedUsd?: number }): string {
  return `${estimatedUsd ? "~" : ""}${formatDollars(costUsd)}`;
}

export function formatDollarLimit(amount: number): string {
  return formatDollars(amount).replace(/\.00$/, "");
}

/** Formats a size to three significant digits, such as `12.3 kB`. */
export function formatByteSize(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const index = SIZE_UNITS.findLastIndex((_unit, position) => rounded >= 1000 ** (position + 1));
  return `${rounded / 1000 ** (index + 1)} ${SIZE_UNITS[index] ?? "B"}`;
}

export function formatPlace({ path, line }: { path: string; line?: number }): string {
  return line === undefined ? path : `${path}:${line}`;
}
