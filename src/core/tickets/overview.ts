import { addSpend, NO_SPEND, type Spend } from "../../domain/sessions/spend";
import { wasReworked } from "../../domain/tickets/involvement";
import type { MergedFigures, Overview, Recap } from "../../domain/tickets/overview";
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
    tickets: view.tickets.newestAmong(ids, MAX_ROWS).map(({ id, title, status, closure, evidence, interruptions }) => {
      const stretches = view.moves
        .ofTicket(id)
        .map(({ to, at }, index, moves) => ({ status: to, from: Math.max(at, from), to: moves[index + 1]?.at ?? now }))
        .filter((stretch) => ACTIVE_STATUSES.includes(stretch.status) && stretch.to > stretch.from);
      const { costUsd, estimatedUsd } = spendByTicket.get(id) ?? NO_SPEND;
      const { attentionMs, interventions } = view.involvement.ofTicket(id);
      const effort = { interruptions, attentionMs, reworked: wasReworked(interventions) };
      return { id, title, status, closure, evidence, costUsd, estimatedUsd, stretches, ...effort };
    }),
    matching: matching.size,
    ...view.tickets.deliveryTotals(ids, from),
    days: [...spendByDay].map(([end, spend]) => ({ end, spend })),
    merged: sumUpMerged(view, ids, from),
    now,
  };
}

function sumUpMerged(view: View, ids: string[], since: number): MergedFigures {
  const merged = view.tickets.mergedSince(ids, since);
  const involvements = merged.map(([id]) => view.involvement.ofTicket(id));
  const times = involvements.flatMap(({ attentionMs }) => attentionMs ?? []);
  return {
    count: merged.length,
    withoutRework: involvements.filter(({ interventions }) => !wasReworked(interventions)).length,
    interruptions: merged.reduce((sum, [, interruptions]) => sum + interruptions, 0),
    measured: times.length,
    medianAttentionMs: findMedian(times),
  };
}

function findMedian(values: number[]): number | undefined {
  const sorted = values.toSorted((one, other) => one - other);
  const [low, high] = [sorted[Math.ceil(sorted.length / 2) - 1], sorted[Math.floor(sorted.length / 2)]];
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}

export function buildRecap(view: View, since: number): Recap {
  return {
    created: view.tickets.countCreatedAfter(since),
    done: view.tickets.countMovedAfter(since, "done"),
    failed: view.tickets.countMovedAfter(since, "failed"),
    closed: view.tickets.countMovedAfter(since, "closed"),
  };
}
