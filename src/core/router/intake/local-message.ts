import { LOCAL_USER, type Trigger, type TriggerMetadata } from "../../../domain/messages/trigger";
import { UserError } from "../../../lib/errors";
import type { Transaction } from "../../../store/journal";
import { stopTicketIfAsked } from "../route-by-rules";
import { fullQueueProblem } from "./screening";

type LocalMessage = Omit<TriggerMetadata, "id" | "thread"> & { thread?: string; text: string };

/**
 * Stores a message from the editor or the command line as a trigger, unless its key shows that it is a repeat.
 * A message with no thread joins the thread of the ticket that it is sent to, or else starts a new thread.
 */
export function receiveLocalMessage(transaction: Transaction, { text, ...message }: LocalMessage): Trigger {
  const { view } = transaction;
  const { channel, key, from, directive, planFirst, after, specialist, agent } = message;
  const knownId = view.findTriggerId(channel, key);
  if (knownId) return view.getTrigger(knownId);
  const id = view.nextTriggerId;
  const ticket = directive?.action === "attach" ? view.tickets.getByPrefix(directive.ticket) : undefined;
  const hasTicketOptions = planFirst === true || [after, specialist, agent].some((option) => option !== undefined);
  if (hasTicketOptions && ticket)
    throw new UserError("Only a new ticket can plan first, wait for another or have a specialist or an agent named.");
  // On a hub a colleague gets a thread of their own, so that they and the requester each hear the result.
  const isColleague = ticket && from !== LOCAL_USER && from !== ticket.requester;
  const ticketThread = isColleague ? `${channel}:${from}:${ticket.id}` : ticket?.threads[0];
  const metadata: TriggerMetadata = { ...message, id, thread: message.thread ?? ticketThread ?? `${channel}:${id}` };
  if (ticket) metadata.directive = { action: "attach", ticket: ticket.id };
  if (hasTicketOptions) metadata.directive = { action: "accept" };
  if (after !== undefined) metadata.after = view.tickets.getByPrefix(after).id;
  transaction.emit({ type: "trigger.stored", envelope: metadata, text });
  const problem = stopTicketIfAsked(transaction, view.triggers.get(id)) ? undefined : fullQueueProblem(view);
  if (problem) throw new UserError(problem);
  return view.triggers.get(id);
}
