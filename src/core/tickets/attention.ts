import type { Need } from "../../domain/need";
import type { Digest, NeedRow } from "../../domain/overview";
import { paragraphs } from "../../domain/report";
import { oneLine } from "../../domain/text";
import type { Status } from "../../domain/ticket";
import type { View } from "../../store/view";

/** What holds up work comes first, oldest first. Then failures, and then results, newest first. */
export function firstNeeds(view: View, limit: number): Need[] {
  const newest = (kind: Need["kind"]): Need[] => view.needs.where("kind = ? ORDER BY seq DESC LIMIT ?", kind, limit);
  return [...view.blockingNeeds(), ...newest("failure"), ...newest("review")].slice(0, limit);
}

export function needRow(view: View, need: Need): NeedRow {
  if (need.trigger) {
    const { text, background } = view.triggers.get(need.trigger);
    return { ...need, title: oneLine(text, 160), ...(need.sender && { message: paragraphs(text, background) }) };
  }
  if (!need.ticket) return need;
  const { title, evidence, changedFiles, publishing } = view.tickets.get(need.ticket);
  return need.kind === "review" && evidence
    ? { ...need, title, evidence, changedFiles, pull: publishing?.pull }
    : { ...need, title };
}

export function digest(view: View, since: number): Digest {
  const became = (status: Status): number =>
    view.tickets.count("id IN (SELECT ticket FROM moves WHERE at > ? AND body ->> 'to' = ?)", since, status);
  return {
    created: view.tickets.count("createdAt > ?", since),
    done: became("done"),
    failed: became("failed"),
    closed: became("closed"),
  };
}
