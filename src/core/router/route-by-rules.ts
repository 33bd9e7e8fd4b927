import { isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import { isActive, isBusy, isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { updatePublishing } from "../../domain/tickets/ticket-events";
import { matchesIgnoreRule } from "../../domain/watchdog/draft";
import { formatCount } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { holdTrigger, ignoreTrigger } from "./ignore-or-hold";
import { type CheckedDecision, recordDecisions } from "./record-decisions";
import { ticketsMentionedById } from "./ticket-links";

const BARE_STOP = /^\/?(stop|停止|止めて)[.!。]*$/i;

/** Carries out a bare "stop" at once, despite a pause or earlier messages. Returns whether it stopped a ticket. */
export function stopTicketIfAsked(transaction: Transaction, trigger: Trigger): boolean {
  const decision = decideExplicitStop(transaction.view, trigger);
  if (!decision) return false;
  // The thread's handed-back messages are ignored too, or they would start a ticket after the stop.
  for (const earlier of transaction.view.triggers.storedInThread(trigger.thread)) {
    if (earlier.handedBack)
      recordDecisions(transaction, earlier, "rule", [{ action: "ignore", reason: "A stop followed it." }]);
  }
  recordDecisions(transaction, trigger, "rule", [decision]);
  return true;
}

export interface RoutingRules {
  /** Whether a message goes to its thread's only ticket without a call of the model. */
  passThrough: boolean;
  /** How often feedback on a pull request may wake its ticket before a person is asked. */
  maxRounds: number;
}

/** Decides every stored trigger that rules alone can decide. */
export function routeByRules(transaction: Transaction, { passThrough, maxRounds }: RoutingRules): void {
  const { view } = transaction;
  // A new ticket can let later messages of its thread pass through, so go round until nothing more is decided.
  for (let hasNewTicket = true; hasNewTicket;) {
    hasNewTicket = false;
    for (const trigger of view.triggers.storedWithDirectiveOrInTicketThread().filter(isSenderAllowed)) {
      const decision = decideExplicitStop(view, trigger) ?? decideInThreadOrder(view, trigger, passThrough);
      if (!decision) continue;
      if (decision.action === "attach" && !tryBeginFeedbackRound(transaction, trigger, decision.ticket, maxRounds))
        continue;
      recordDecisions(transaction, trigger, "rule", [decision]);
      hasNewTicket ||= decision.action === "accept";
    }
  }
  ignoreNoise(transaction);
}

/** Applies the ignore rules that came from the Watchdog's drafts, except to messages that may concern a ticket. */
function ignoreNoise(transaction: Transaction): void {
  const { view } = transaction;
  for (const { id, tuning } of view.drafts.withStatus("applied")) {
    if (tuning.kind !== "rule") continue;
    for (const trigger of view.triggers.storedOutsideTicketThreads(tuning.place))
      if (matchesIgnoreRule(tuning, trigger) && ticketsMentionedById(view, trigger.text).length === 0)
        ignoreTrigger(transaction, trigger, `Noise, by the rule ${id}.`);
  }
}

/** Whether the sender has said where the message goes. That no longer counts once a Worker has handed it back. */
export function hasDirective(trigger: Trigger): trigger is Trigger & Required<Pick<Trigger, "directive">> {
  return trigger.directive !== undefined && !trigger.handedBack;
}

/** Feedback that wakes a ticket begins a round. If no round is left, this holds the feedback and returns false. */
function tryBeginFeedbackRound(transaction: Transaction, trigger: Trigger, id: string, maxRounds: number): boolean {
  const ticket = transaction.view.tickets.get(id);
  if (!trigger.feedback || !ticket.publishing || isBusy(ticket)) return true;
  const rounds = ticket.publishing.rounds + 1;
  const reason = `Ticket ${shortId(id)} has had ${formatCount(maxRounds, "round")} of feedback on its pull request. Give this message to the ticket to allow that many more.`;
  if (rounds <= maxRounds) transaction.emit(updatePublishing(ticket, { rounds }));
  else holdTrigger(transaction, trigger, reason);
  return rounds <= maxRounds;
}

function decideExplicitStop(view: View, { text, directive, thread }: Trigger): CheckedDecision | undefined {
  if (directive?.action === "accept" || !BARE_STOP.test(text.normalize("NFKC").trim())) return undefined;
  const tickets = directive ? [view.tickets.get(directive.ticket)] : view.tickets.inThread(thread);
  const ticket = onlyTicket(tickets) ?? onlyTicket(tickets.filter(isActive));
  return ticket && { action: "stop", ticket: ticket.id, reason: "An explicit stop in the ticket's thread." };
}

/** Follows the sender's directive, or passes a message to its thread's only ticket. No message overtakes another. */
function decideInThreadOrder(view: View, trigger: Trigger, passThrough: boolean): CheckedDecision | undefined {
  if (hasDirective(trigger)) {
    if (view.triggers.followsAllowedSender(trigger, "stored")) return undefined;
    return { ...trigger.directive, reason: explainDirective(trigger) };
  }
  if (!passThrough || trigger.handedBack) return undefined;
  const ticket = onlyTicket(view.tickets.inThread(trigger.thread).filter(({ closure }) => !closure));
  if (!ticket || isStopped(ticket)) return undefined;
  if (trigger.overheard && (ticket.silent || ticket.requester !== trigger.from)) return undefined;
  if (ticketsMentionedById(view, trigger.text).some(({ id }) => id !== ticket.id)) return undefined;
  if (view.triggers.followsAllowedSender(trigger, "stored") || view.triggers.followsAllowedSender(trigger, "held"))
    return undefined;
  return { action: "attach", ticket: ticket.id, reason: "Passed through: its thread has this one ticket." };
}

function explainDirective({ feedback, handedOver, directive }: Trigger): string {
  if (feedback) return "Feedback on the ticket's pull request.";
  if (handedOver) return `The specialist of ticket ${shortId(handedOver)} has handed it over.`;
  return directive?.action === "accept" ? "The sender asked for a new ticket." : "The sender chose this ticket.";
}

function onlyTicket(tickets: Ticket[]): Ticket | undefined {
  return tickets.length === 1 ? tickets[0] : undefined;
}
