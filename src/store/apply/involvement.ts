import type { JournalEvent } from "../../domain/event";
import type { Intervention } from "../../domain/tickets/involvement";
import type { TicketResult } from "../../domain/verification/evidence";
import type { View } from "../view";

/** Notes what an event does to a ticket that has delivered changes. Call this before the event is applied. */
export function noteInterventions(view: View, event: JournalEvent): void {
  if (event.type === "trigger.evaluated") {
    for (const { action, ticket } of event.decisions) if (action === "attach" && ticket) add(view, ticket, "message");
  } else if ("ticket" in event && event.ticket !== null) {
    const intervention = findIntervention(view, event);
    if (intervention) add(view, event.ticket, intervention);
  }
}

export function addAttention({ involvement }: View, ticket: string, ms: number): void {
  const soFar = involvement.ofTicket(ticket);
  involvement.put({ ...soFar, attentionMs: (soFar.attentionMs ?? 0) + ms });
}

function add({ involvement, tickets }: View, ticket: string, intervention: Intervention): void {
  const soFar = involvement.ofTicket(ticket);
  if (!tickets.find(ticket)?.changedFiles || soFar.interventions.includes(intervention)) return;
  involvement.put({ ...soFar, interventions: [...soFar.interventions, intervention] });
}

function findIntervention(view: View, event: JournalEvent): Intervention | undefined {
  switch (event.type) {
    case "ticket.modelChosen":
    case "ticket.agentChosen":
      return "retried";
    case "ticket.stopping":
      return "stopped";
    case "ticket.errandGiven":
      if (event.errand.backTo) return "wentBack";
      return event.errand.rejection ? "returned" : "rechecked";
    case "ticket.committed": {
      const earlier = view.results.latest(event.ticket);
      const isRepair = view.tickets.get(event.ticket).errand?.rejection !== undefined;
      return earlier && !isRepair && haveOtherChanges(earlier, event) ? "edited" : undefined;
    }
    case "ticket.closed":
      return event.closure.how === "discarded" ? "discarded" : undefined;
    case "ticket.undone":
      return view.undoable.latest(event.ticket)?.action.kind === "landing" ? "undone" : undefined;
    case "queue.entered":
      return event.rule === undefined ? "accepted" : undefined;
    case "queue.left":
      return event.cause === "conflict" || event.cause === "failing" ? "returned" : "dequeued";
    default:
      return undefined;
  }
}

type Changes = Pick<TicketResult, "patchId" | "base" | "evidence">;

/** A result of an earlier release has no patch id, and can be compared only with one on the same base. */
function haveOtherChanges(one: Changes, other: Changes): boolean {
  if (one.patchId && other.patchId) return one.patchId !== other.patchId;
  const isSameBase =
    one.base.kind === "commit" && other.base.kind === "commit" && one.base.commit === other.base.commit;
  return isSameBase && one.evidence.commit !== other.evidence.commit;
}
