import { addSpend, NO_SPEND, type Spend } from "../../domain/sessions/spend";
import type { Overview } from "../../domain/tickets/overview";
import type { TicketStatus } from "../../domain/tickets/status";
import { normalizeForSearch } from "../../lib/text";
import type { View } from "../../store/view";

const MAX_ROWS = 100;
const AT_WORK: TicketStatus[] = ["queued", "running", "waiting"];

export interface OverviewFilter {
  days: number;
  /** Each must occur in the id, the title or the request. */
  words: string;
  status?: TicketStatus;
}

/** Of the tickets that are open, or that have moved in the last days. */
export function buildOverview(view: View, { days, words, status }: OverviewFilter, now: number): Overview {
  const from = now - days * 86_400_000;
  const wanted = normalizeForSearch(words).split(/\s+/).filter(Boolean);
  const matching = matchingTickets(view, from, wanted, status);
  const ids = [...matching];
  const isNarrowed = wanted.length > 0 || status !== undefined;
  const [byDay, byTicket] = [new Map<number, Spend>(), new Map<string | null, number>()];
  for (const { ticket, day, spend } of view.spending.totalsSince(from)) {
    if (isNarrowed && !matching.has(ticket ?? "")) continue;
    byDay.set(day, addSpend(byDay.get(day) ?? NO_SPEND, spend));
    byTicket.set(ticket, (byTicket.get(ticket) ?? 0) + spend.costUsd);
  }
  const tickets = view.tickets.newestAmong(ids, MAX_ROWS);
  return {
    tickets: tickets.map(({ id, title, status, closure, evidence }) => {
      const stretches = view.moves
        .ofTicket(id)
        .map(({ to, at }, index, moves) => ({ status: to, from: Math.max(at, from), to: moves[index + 1]?.at ?? now }))
        .filter((stretch) => AT_WORK.includes(stretch.status) && stretch.to > stretch.from);
      return { id, title, status, closure, evidence, costUsd: byTicket.get(id) ?? 0, stretches };
    }),
    matching: matching.size,
    ...view.tickets.deliveryTotals(ids, from),
    days: [...byDay].map(([end, spend]) => ({ end, spend })),
    now,
  };
}

/** The words are compared here, because SQLite knows the case of ASCII letters only. */
function matchingTickets(view: View, from: number, words: string[], status: TicketStatus | undefined): Set<string> {
  const rows = view.tickets.recentlyActive(from, status, words.length > 0);
  const hasAllWords = (text: string): boolean => words.every((word) => text.includes(word));
  return new Set(rows.flatMap(([id, text]) => (hasAllWords(normalizeForSearch(text)) ? id : [])));
}
