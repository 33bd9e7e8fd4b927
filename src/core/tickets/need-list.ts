import type { Need } from "../../domain/tickets/need";
import type { NeedRow, Recap } from "../../domain/tickets/overview";
import { joinParagraphs, toOneLine } from "../../lib/text";
import type { View } from "../../store/view";

/** What holds up work comes first, oldest first. Then failures, results and proposed notes, newest first. */
export function listNeedsByUrgency(view: View, person: string, limit: number): Need[] {
  const newest = (kind: Need["kind"]): Need[] => view.needs.newestFor(person, kind, limit);
  return [...view.needs.blocking(person), ...newest("failure"), ...newest("review"), ...newest("note")].slice(0, limit);
}

export function toNeedRow(view: View, need: Need): NeedRow {
  if (need.trigger) {
    const { text, background } = view.triggers.get(need.trigger);
    return { ...need, title: toOneLine(text, 160), ...(need.sender && { message: joinParagraphs(text, background) }) };
  }
  if (need.note) return { ...need, proposed: view.notes.get(need.note) };
  if (!need.ticket) return need;
  const { title, evidence, changedFiles, publishing } = view.tickets.get(need.ticket);
  return need.kind === "review" && evidence
    ? { ...need, title, evidence, changedFiles, pull: publishing?.pull }
    : { ...need, title, found: view.findings.find(need.finding ?? 0) };
}

export function buildRecap(view: View, since: number): Recap {
  return {
    created: view.tickets.countCreatedAfter(since),
    done: view.tickets.countMovedAfter(since, "done"),
    failed: view.tickets.countMovedAfter(since, "failed"),
    closed: view.tickets.countMovedAfter(since, "closed"),
  };
}
