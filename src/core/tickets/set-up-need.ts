import type { JournalEvent } from "../../domain/event";
import { choosePhrases } from "../../domain/replies/phrases";
import { createSetUpNeed, needId } from "../../domain/tickets/need";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket, notifyOwner } from "../../domain/tickets/ticket-events";
import type { SetUpFault } from "../../domain/verification/set-up-fault";
import type { View } from "../../store/view";

/** Makes a ticket wait for the repository's one set-up need. Its Worker will find the answer under `decisionId`. */
export function waitForSetUp(ticket: Ticket, decisionId: string, fault: SetUpFault): JournalEvent[] {
  const need = createSetUpNeed(fault);
  const textForOthers = choosePhrases(ticket.request).waitsForOwner(shortId(ticket.id));
  return [
    ...moveTicket(ticket, "block", need.text),
    { type: "ticket.awaitedSetUp", ticket: ticket.id, need: decisionId },
    { type: "need.raised", need },
    ...notifyOwner(ticket, { kind: "question", text: need.text, need: need.id }, textForOthers),
  ];
}

/** Tells every ticket that waits for the set-up to try its checks again, or else to go on without them. */
export function answerSetUpNeed(view: View, tryAgain: boolean): JournalEvent[] {
  const ofWorkers = view.tickets.withStatus("waiting").flatMap(({ setUpDecision }) => setUpDecision ?? []);
  const ofMergeQueue = view.mergeQueue
    .all()
    .flatMap(({ requests }) => requests.slice(-1))
    .flatMap(({ need, permission }) => (permission.kind === "setUp" && !view.approvalAnswers.find(need) ? need : []));
  return [...new Set([...ofWorkers, ...ofMergeQueue])].map((need) => ({
    type: "approval.decided",
    need,
    allowed: tryAgain,
  }));
}

/** The settings or the machine may have changed, so the checks get another try. */
export function retrySetUpNeed(view: View): JournalEvent[] {
  if (!view.needs.find(needId.setUp)) return [];
  return [{ type: "need.met", need: needId.setUp }, ...answerSetUpNeed(view, true)];
}
