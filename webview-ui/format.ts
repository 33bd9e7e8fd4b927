import type { Spend } from "../src/api/board";
import { formatCost } from "../src/client/text/wording";
import { locale, t } from "./l10n";

// Making a format takes far longer than using one, and each row of a list shows a time.
const TIME_FORMAT = new Intl.DateTimeFormat(locale, { timeStyle: "short" });
const DAY_FORMAT = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric" });

export function formatTicketId(ticket: string): string {
  return ticket.slice(0, 8);
}

export function formatWhen(at: number): string {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return (today ? TIME_FORMAT : DAY_FORMAT).format(date);
}

export function formatPerson(name: string): string {
  return name === "user" ? t("You") : name;
}

/** Joins the facts that are present into one line. */
export function joinFacts(...facts: (string | false | null | undefined)[]): string {
  return facts.filter(Boolean).join(" · ");
}

export function describeSpend(spend: Spend): string {
  const { calls, inputTokens, cachedTokens, outputTokens, costUsd, estimatedUsd } = spend;
  const tokens = inputTokens + outputTokens;
  return joinFacts(
    calls === 1 ? t("1 model call") : t("{0} model calls", calls),
    tokens > 0 && t("{0} tokens", formatCompactNumber(tokens)),
    inputTokens > 0 && t("{0}% cached", Math.round((100 * cachedTokens) / inputTokens)),
    costUsd > 0 && (estimatedUsd ? t("{0} (estimate)", formatCost(spend)) : formatCost(spend)),
  );
}

export function formatCompactNumber(amount: number): string {
  return amount.toLocaleString(locale, { notation: "compact" });
}

export function formatTimeSpan(ms: number): string {
  const format = (amount: number, unit: string, maximumFractionDigits = 0): string =>
    amount.toLocaleString(locale, { style: "unit", unit, maximumFractionDigits });
  if (ms >= 3_600_000) return format(ms / 3_600_000, "hour", 1);
  return ms >= 60_000 ? format(ms / 60_000, "minute") : format(ms / 1000, "second");
}
