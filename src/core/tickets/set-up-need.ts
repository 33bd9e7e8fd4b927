import type { Event } from "../../domain/event";
import { needId, setUpNeed } from "../../domain/need";
import { phrasesFor } from "../../domain/phrases";
import type { SetUpFault } from "../../domain/set-up-fault";
import { shortId, type Ticket } from "../../domain/ticket";
import { confide, move } from "../../domain/ticket-events";
import type { View } from "../../store/view";

/** Makes a ticket wait for the repository's one set-up need. Its Worker finds the answer under the id `decision`. */
export function awaitSetUp(ticket: Ticket, decision: string, fault: SetUpFault): Event[] {
  const need = setUpNeed(fault);
  const outside = phrasesFor(ticket.request).waitsForOwner(shortId(ticket.id));
  return [
    ...move(ticket, "block", need.text),
    { type: "ticket.awaitedSetUp", ticket: ticket.id, need: decision },
    { type: "need.raised", need },
    ...confide(ticket, { kind: "question", text: need.text, need: need.id }, outside),
  ];
}

/** Tells every ticket that waits for the set-up to try its checks again, or else to go on without. */
export function answerSetUp(view: View, tryAgain: boolean): Event[] {
  return view.tickets
    .withStatus("waiting")
    .flatMap(({ setUpDecision: need }) => (need ? { type: "approval.decided", need, allowed: tryAgain } : []));
}

/** The settings or the machine may have changed, so the checks get another try. */
export function retrySetUp(view: View): Event[] {
  return view.needs.find(needId.setUp) ? [{ type: "need.met", need: needId.setUp }, ...answerSetUp(view, true)] : [];
}
