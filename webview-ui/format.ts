import type { Spend } from "../src/api/board";
import { formatDollars } from "../src/client/text/wording";
import { locale, t } from "./l10n";

export function formatTicketId(ticket: string): string {
  return ticket.slice(0, 8);
}

export function formatWhen(at: number): string {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(locale, today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

/** Two lines: what was used, and what that cost. */
export function describeSpend({ calls, inputTokens, cachedTokens, outputTokens, costUsd }: Spend): string[] {
  const tokens = inputTokens + outputTokens;
  const lines = [
    [
      calls === 1 ? t("1 model call") : t("{0} model calls", calls),
      tokens > 0 && t("{0} tokens", formatCompactNumber(tokens)),
    ],
    [
      inputTokens > 0 && t("{0}% cached", Math.round((100 * cachedTokens) / inputTokens)),
      costUsd > 0 && formatDollars(costUsd),
    ],
  ];
  return lines.map((parts) => parts.filter(Boolean).join(" · ")).filter(Boolean);
}

export function formatCompactNumber(amount: number): string {
  return amount.toLocaleString(locale, { notation: "compact" });
}

export function formatTimeSpan(ms: number): string {
  const [unit, size] =
    ms >= 3_600_000
      ? (["hour", 3_600_000] as const)
      : ms >= 60_000
        ? (["minute", 60_000] as const)
        : (["second", 1000] as const);
  return (ms / size).toLocaleString(locale, { style: "unit", unit, maximumFractionDigits: unit === "hour" ? 1 : 0 });
}
