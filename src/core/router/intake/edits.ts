import type { Trigger, TriggerMetadata } from "../../../domain/messages/trigger";
import { needId } from "../../../domain/tickets/need";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { ignoreTrigger } from "../record-decisions";

/**
 * An edit goes to the ticket that has an `earlier` version of its message. If there are several, or that one is closed,
 * the Router decides. If there is none, the edit is routed as the message would have been.
 */
export function markAsEdit<E extends TriggerMetadata>(view: View, envelope: E, earlier: Trigger[]): E {
  const given = earlier
    .flatMap(({ id }) => view.evaluations.current(id))
    .filter(({ action }) => action === "accept" || action === "attach");
  const of = given.at(-1)?.trigger ?? earlier.at(-1)?.id;
  if (of === undefined) return envelope;
  const edit = { ...envelope, edit: { of }, investigable: false };
  const tickets = [...new Set(given.flatMap(({ ticket }) => ticket ?? []))].map((id) => view.tickets.get(id));
  const [ticket, ...others] = tickets.filter(({ silent }) => !silent);
  if (!ticket || envelope.feedback) return edit;
  const directive = others.length === 0 && !ticket.closure ? { action: "attach", ticket: ticket.id } : undefined;
  return { ...edit, directive, overheard: false };
}

/** Drops a version that still waits to be decided, unless later messages of its thread wait behind it. */
export function dropSupersededVersion(transaction: Transaction, trigger: Trigger): void {
  const { view } = transaction;
  if (trigger.status === "evaluated" || view.evaluations.current(trigger.id).length > 0) return;
  const newest = view.triggers.newestStoredInThread(trigger.thread);
  if (trigger.status === "held") transaction.emit({ type: "need.met", need: needId.routing(trigger.id) });
  else if (newest?.id !== trigger.id) return;
  ignoreTrigger(transaction, trigger, "Its sender edited it before it was decided, and the edit takes its place.");
}
