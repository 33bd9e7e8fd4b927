import { randomBytes } from "node:crypto";
import { isLocalChannel, type TicketOptions, type Trigger } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { toOutsideAgent } from "../../domain/tickets/agent-choice";
import { shortId } from "../../domain/tickets/ticket";
import { joinParagraphs, toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import { isStartedByStranger } from "../../store/lineage";
import type { View } from "../../store/view";
import { replyToSender, subscribeSender } from "./sender-events";

const MAX_TITLE_CHARS = 80;
export const WHOLE_REQUEST = "All that the request asks for.";
export const NEW_TICKET_COMMAND = /^\/new\s/i;

export interface NewTicket extends Pick<TicketOptions, "after" | "specialist"> {
  title?: string;
  scope?: string;
  /** The Router's own words, which are added to the acknowledgement. */
  reply?: string;
  /** The closed ticket that the message was meant for. */
  follows?: string;
  /** A silent ticket is an investigation that nobody asked for. */
  silent?: boolean;
}

/** Puts a new ticket in the queue, from which the Scheduler starts it, and acknowledges it to the sender. */
export function createTicket({ view, emit }: Transaction, trigger: Trigger, decision: NewTicket): string {
  const id = newTicketId(view);
  const { scope = WHOLE_REQUEST, follows, silent, after = trigger.after, specialist = trigger.specialist } = decision;
  const request = trigger.text.replace(NEW_TICKET_COMMAND, "");
  const title = toOneLine(decision.title ?? "", MAX_TITLE_CHARS) || toOneLine(request, MAX_TITLE_CHARS);
  const buildsOnStranger = [follows, after].some(
    (other) => other && isStartedByStranger(view, view.tickets.get(other)),
  );
  const agent = buildsOnStranger ? undefined : toOutsideAgent(trigger.agent);
  // A ticket from a remote channel is gated: it waits until pull-requests/choose-base.ts has fetched its base.
  const options = { follows, after, planFirst: trigger.planFirst, specialist, silent, gated: !isLocalChannel(trigger) };
  emit({ type: "ticket.created", ticket: id, trigger: trigger.id, title, scope, agent, ...options });
  if (silent) return id;
  const phrases = choosePhrases(trigger.text);
  const acknowledgement = joinParagraphs(
    phrases.received(shortId(id), title),
    specialist && phrases.specialist(specialist),
    agent && phrases.agent(agent),
    trigger.base?.kind === "empty" && phrases.emptyFolder[trigger.base.why],
    // A specialist can have a model of its own, which may accept pictures.
    trigger.picturesUnseen && !specialist && phrases.picturesUnseen,
    after && phrases.waitsForTicket(shortId(after)),
    decision.reply,
  );
  emit(subscribeSender(trigger, view.tickets.get(id)), replyToSender(trigger, id, acknowledgement, "ack"));
  return id;
}

/** The short form of the id must be unique too, because it names the ticket's branch. */
function newTicketId(view: View): string {
  const id = randomBytes(6).toString("hex");
  return view.tickets.withPrefix(shortId(id)).length === 0 ? id : newTicketId(view);
}
