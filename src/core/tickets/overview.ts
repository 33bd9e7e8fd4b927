import type { Overview } from "../../domain/overview";
import type { Status } from "../../domain/ticket";
import type { View } from "../../store/view";

const MAX_ROWS = 100;
const AT_WORK: Status[] = ["queued", "running", "waiting"];

export interface Filter {
  days: number;
  /** Each must occur in the id, the title or the request. */
  words: string;
  status?: Status;
}

/** Of the tickets that are open, or that have moved in the last days. */
export function overview(view: View, { days, words, status }: Filter, now: number): Overview {
  const from = now - days * 86_400_000;
  const matching = `(status IN ('queued', 'running', 'waiting') OR id IN (SELECT ticket FROM moves WHERE at >= ?))
    AND ifnull(status = ?, 1)
    AND NOT EXISTS (SELECT 1 FROM json_each(?)
      WHERE instr(lower(tickets.id || ' ' || (body ->> 'title') || ' ' || (body ->> 'request')), lower(value)) = 0)`;
  const parameters = [from, status ?? null, JSON.stringify(words.split(/\s+/).filter(Boolean))];
  const delivered = `${matching} AND body ->> 'evidence' IS NOT NULL`;
  const tickets = view.tickets.where(`${matching} ORDER BY seq DESC LIMIT ${MAX_ROWS}`, ...parameters);
  return {
    tickets: tickets.map(({ id, title, status, closure, evidence, spend }) => {
      const stretches = view.moves
        .where("ticket = ? ORDER BY seq", id)
        .map(({ to, at }, index, moves) => ({ status: to, from: Math.max(at, from), to: moves[index + 1]?.at ?? now }))
        .filter((stretch) => AT_WORK.includes(stretch.status) && stretch.to > stretch.from);
      return { id, title, status, closure, evidence, costUsd: spend.costUsd, stretches };
    }),
    matching: view.tickets.count(matching, ...parameters),
    delivered: view.tickets.count(delivered, ...parameters),
    interruptions: view.tickets.sum("interruptions", delivered, ...parameters),
    days: view.days.where("id > ? ORDER BY id", from).map(({ id, spend }) => ({ end: id, spend })),
    now,
  };
}
