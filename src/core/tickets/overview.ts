import { addSpend, NO_SPEND, type Spend } from "../../domain/sessions/spend";
import type { Overview, Recap } from "../../domain/tickets/overview";
import type { TicketStatus } from "../../domain/tickets/status";
import { normalizeForSearch } from "../../lib/text";
import type { View } from "../../store/view";

const MAX_ROWS = 100;
const ACTIVE_STATUSES: TicketStatus[] = ["queued", "running", "waiting"];

interface OverviewFilter {
  days: number;
  /** Each word must occur in a ticket's id, title or request. */
  words: string;
  status?: TicketStatus;
}

/** Sums up the tickets that are active or have moved in the last `days`. */
export function buildOverview(view: View, { days, words, status }: OverviewFilter, now: number): Overview {
  const from = now - days * 86_400_000;
  const searchWords = normalizeForSearch(words).split(/\s+/).filter(Boolean);
  // The words are compared here, because SQLite can ignore the case of ASCII letters only.
  const hasAllWords = (text: string): boolean => searchWords.every((word) => text.includes(word));
  const candidates = view.tickets.recentlyActive(from, status, searchWords.length > 0);
  const ids = candidates.flatMap(([id, text]) => (hasAllWords(normalizeForSearch(text)) ? id : []));
  const matching = new Set(ids);
  const isFiltered = searchWords.length > 0 || status !== undefined;
  const [spendByDay, spendByTicket] = [new Map<number, Spend>(), new Map<string | null, Spend>()];
  for (const { ticket, day, spend } of view.spending.totalsSince(from)) {
    if (isFiltered && !matching.has(ticket ?? "")) continue;
    spendByDay.set(day, addSpend(spendByDay.get(day) ?? NO_SPEND, spend));
    spendByTicket.set(ticket, addSpend(spendByTicket.get(ticket) ?? NO_SPEND, spend));
  }
  return {
    tickets: view.tickets.newestAmong(ids, MAX_ROWS).map(({ id, title, status, closure, evidence }) => {
      const stretches = view.moves
        .ofTicket(id)
        .map(({ to, at }, index, moves) => ({ status: to, from: Math.max(at, from), to: moves[index + 1]?.at ?? now }))
        .filter((stretch) => ACTIVE_STATUSES.includes(stretch.status) && stretch.to > stretch.from);
      const { costUsd, estimatedUsd } = spendByTicket.get(id) ?? NO_SPEND;
      return { id, title, status, closure, evidence, costUsd, estimatedUsd, stretches };
    }),
    matching: matching.size,
    ...view.tickets.deliveryTotals(ids, from),
    days: [...spendByDay].map(([end, spend]) => ({ end, spend })),
    now,
  };
}

export function buildRecap(view: View, since: number): Recap {
  return {
    created: view.tickets.countCreatedAfter(since),
    done: view.tickets.countMovedAfter(since, "done"),
    failed: view.tickets.countMovedAfter(since, "failed"),
    closed: view.tickets.countMovedAfter(since, "closed"),
  };
}
