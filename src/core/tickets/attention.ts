import type { Need } from "../../domain/need";
import type { Recap, NeedRow } from "../../domain/overview";
import { paragraphs } from "../../domain/report";
import { oneLine } from "../../domain/text";
import type { Status } from "../../domain/ticket";
import { USER } from "../../domain/trigger";
import type { View } from "../../store/view";

/** On a hub, what a colleague has asked for from their own editor or terminal is theirs, unless it runs on one's device. */
const CONCERNS = `(?1 = '${USER}' OR NOT EXISTS (
  SELECT 1 FROM tickets WHERE tickets.id = needs.ticket AND tickets.body ->> 'place' IN ('editor', 'cli')
    AND tickets.body ->> 'requester' NOT IN (?1, '${USER}') AND instr(ifnull(tickets.body ->> 'device', ''), ?1 || '/') != 1))`;

export function countNeeds(view: View, person: string): number {
  return view.needs.count(CONCERNS, person);
}

/** What holds up work comes first, oldest first. Then failures, results and proposed notes, newest first. */
export function firstNeeds(view: View, person: string, limit: number): Need[] {
  const newest = (kind: Need["kind"]): Need[] =>
    view.needs.where(`kind = ?2 AND ${CONCERNS} ORDER BY seq DESC LIMIT ?3`, person, kind, limit);
  return [...view.blockingNeeds(CONCERNS, person), ...newest("failure"), ...newest("review"), ...newest("note")].slice(
    0,
    limit,
  );
}

export function needRow(view: View, need: Need): NeedRow {
  if (need.trigger) {
    const { text, background } = view.triggers.get(need.trigger);
    return { ...need, title: oneLine(text, 160), ...(need.sender && { message: paragraphs(text, background) }) };
  }
  if (need.note) return { ...need, proposed: view.notes.get(need.note) };
  if (!need.ticket) return need;
  const { title, evidence, changedFiles, publishing } = view.tickets.get(need.ticket);
  return need.kind === "review" && evidence
    ? { ...need, title, evidence, changedFiles, pull: publishing?.pull }
    : { ...need, title, found: view.findings.find(need.finding ?? 0) };
}

export function recap(view: View, since: number): Recap {
  const became = (status: Status): number =>
    view.tickets.count("id IN (SELECT ticket FROM moves WHERE at > ? AND body ->> 'to' = ?)", since, status);
  return {
    created: view.tickets.count("createdAt > ?", since),
    done: became("done"),
    failed: became("failed"),
    closed: became("closed"),
  };
}
