import type { Spend } from "../src/api/board";

export function shortId(ticket: string): string {
  return ticket.slice(0, 8);
}

export function when(at: number): string {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

/** Two lines: what was used, and what that cost. */
export function spent({ calls, inputTokens, cachedTokens, outputTokens, costUsd }: Spend): string[] {
  const tokens = inputTokens + outputTokens;
  const lines = [
    [
      `${calls} model ${calls === 1 ? "call" : "calls"}`,
      tokens > 0 && `${tokens.toLocaleString("en", { notation: "compact" })} tokens`,
    ],
    [
      inputTokens > 0 && `${Math.round((100 * cachedTokens) / inputTokens)}% cached`,
      costUsd > 0 && `$${costUsd.toFixed(costUsd < 0.1 ? 4 : 2)}`,
    ],
  ];
  return lines.map((parts) => parts.filter(Boolean).join(" · ")).filter(Boolean);
}
