const SMALLEST_USD = 0.0001;
const SIZE_UNITS = ["kB", "MB", "GB", "TB"];

/** With two decimals, or up to four under ten cents, so that a small cost does not read as nothing. */
export function formatDollars(amount: number): string {
  if (amount > 0 && amount < SMALLEST_USD) return `<$${SMALLEST_USD}`;
  return amount.toLocaleString("en", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: amount < 0.1 ? 4 : 2,
  });
}

/** A limit that a person has set, with no decimals if it is whole. */
export function formatDollarLimit(amount: number): string {
  return formatDollars(amount).replace(/\.00$/, "");
}

/** In the largest unit of which there is at least one, to three digits. */
export function formatByteSize(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const index = SIZE_UNITS.findLastIndex((_unit, position) => rounded >= 1000 ** (position + 1));
  return `${rounded / 1000 ** (index + 1)} ${SIZE_UNITS[index] ?? "B"}`;
}
