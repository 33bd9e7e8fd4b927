import type { JournalEvent } from "../../domain/event";
import type { QueueExit } from "../../domain/merging/queue";
import type { View } from "../view";
import { addRuleDecision } from "./landing-rules";

type QueueEvent = Extract<JournalEvent, { type: `queue.${string}` }>;

export function isQueueEvent(event: JournalEvent): event is QueueEvent {
  return event.type.startsWith("queue.");
}

export function applyQueueEvent(view: View, event: QueueEvent, at: number): void {
  const { mergeQueue } = view;
  switch (event.type) {
    case "queue.entered": {
      const { ticket, commit, branch, checkout, by, rule, head, immediately } = event;
      // If a Worker changes the result after a person's yes, they are shown what differs from the one that they accepted.
      const accepted = rule === undefined ? view.results.latest(ticket) : undefined;
      if (accepted) view.seenResults.record(accepted, by);
      if (rule !== undefined) addRuleDecision(view, { by, action: "queued", ticket, rule }, at);
      view.involvement.put({ ...view.involvement.ofTicket(ticket), rule });
      view.queueExits.delete(ticket);
      mergeQueue.delete(ticket);
      const landing = { ticket, commit, branch, checkout, by, rule };
      return mergeQueue.put({ id: ticket, ...landing, at, head, immediately, requests: [] });
    }
    case "queue.left":
      return removeEntry(view, { ticket: event.ticket, cause: event.cause, text: event.text, at });
    case "queue.tipMoved":
      for (const entry of mergeQueue.forTarget(event)) mergeQueue.put({ ...entry, head: event.head });
      return;
    case "queue.tipMissing":
      return mergeQueue.update(event.ticket, { head: null });
    case "queue.held":
      return mergeQueue.update(event.ticket, { hold: event.reason ?? undefined });
    case "queue.asked":
      return mergeQueue.update(event.ticket, ({ requests }) => ({ requests: [...requests, event.request] }));
    case "queue.stalled":
      return mergeQueue.update(event.ticket, { stall: { head: event.head, reason: event.reason } });
    case "queue.checked":
      return mergeQueue.update(event.ticket, { place: event.step });
    case "queue.split":
      return mergeQueue.update(event.ticket, { place: undefined, maxBatchSize: event.maxBatchSize });
    case "queue.rejected":
      return mergeQueue.update(event.ticket, { place: undefined, rejection: event.rejection ?? undefined });
  }
}

/** A yes is for a ticket as it was, so the same record that changes the ticket takes it out of the queue. */
export function removeOutdatedEntry(view: View, event: JournalEvent & { ticket: string }, at: number): void {
  const exit = findExit(event);
  if (exit && view.mergeQueue.find(event.ticket)) removeEntry(view, { ticket: event.ticket, ...exit, at });
}

function findExit(event: JournalEvent): Pick<QueueExit, "cause" | "text"> | undefined {
  if (event.type === "ticket.closed") return { cause: "closed", text: `It was ${event.closure.how}.` };
  if (event.type === "ticket.stopping") return { cause: "stopped", text: "It was stopped." };
  if (event.type === "ticket.moved" && event.cause === "message")
    return { cause: "message", text: "A message reached it." };
  if (event.type === "ticket.moved" || event.type === "ticket.committed")
    return { cause: "changed", text: "It has newer work." };
  return undefined;
}

function removeEntry(view: View, exit: QueueExit): void {
  view.mergeQueue.delete(exit.ticket);
  view.queueExits.put({ id: exit.ticket, ...exit });
}
