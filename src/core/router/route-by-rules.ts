import { isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import { isBusy, isOpen, isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { updatePublishing } from "../../domain/tickets/ticket-events";
import { matchesIgnoreRule } from "../../domain/watchdog/draft";
import { formatCount } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { type CheckedDecision, holdTrigger, ignoreTrigger, recordDecisions } from "./record-decisions";
import { ticketsMentionedById } from "./ticket-links";

const BARE_STOP = /^\/?(stop|停止|止めて)[.!。]*$/i;

/** An explicit stop waits for nothing: not for a pause, a model or an earlier message. */
export function stopTicketIfAsked(transaction: Transaction, trigger: Trigger): boolean {
  const verdict = decideExplicitStop(transaction.view, trigger);
  if (!verdict) return false;
  // The sender cannot know whether their last request has become a ticket yet, and means that too.
  for (const earlier of transaction.view.triggers.storedInThread(trigger.thread)) {
    if (earlier.handedBack)
      recordDecisions(transaction, earlier, "rule", [{ action: "ignore", reason: "A stop followed it." }]);
  }
  recordDecisions(transaction, trigger, "rule", [verdict]);
  return true;
}

export interface RoutingRules {
  passThrough: boolean;
  maxRounds: number;
}

/** Decides every stored trigger that rules alone can decide. */
export function routeByRules(transaction: Transaction, { passThrough, maxRounds }: RoutingRules): void {
  const { view } = transaction;
  // A new ticket can let later messages of its thread pass through, so go round until nothing more is decided.
  for (let again = true; again;) {
    again = false;
    const candidates = view.triggers.storedWithDirectiveOrInTicketThread();
    for (const trigger of candidates.filter(isSenderAllowed)) {
      const verdict = decideExplicitStop(view, trigger) ?? decideInThreadOrder(view, trigger, passThrough);
      if (
        !verdict ||
        (verdict.action === "attach" && !tryBeginFeedbackRound(transaction, trigger, verdict.ticket, maxRounds))
      )
        continue;
      recordDecisions(transaction, trigger, "rule", [verdict]);
      again ||= verdict.action === "accept";
    }
  }
  ignoreNoise(transaction);
}

/** By the rules that the Watchdog has drafted, and that are applied. They leave alone what may concern a ticket. */
function ignoreNoise(transaction: Transaction): void {
  const { view } = transaction;
  for (const { id, tuning } of view.drafts.withStatus("applied")) {
    if (tuning.kind !== "rule") continue;
    const candidates = view.triggers.storedOutsideTicketThreads(tuning.place);
    for (const trigger of candidates.filter(
      (one) => matchesIgnoreRule(tuning, one) && ticketsMentionedById(view, one.text).length === 0,
    ))
      ignoreTrigger(transaction, trigger, `Noise, by the rule ${id}.`);
  }
}

/** Whether the sender has already said where it goes. A Worker's hand-back overrides that. */
export function hasDirective(trigger: Trigger): trigger is Trigger & Required<Pick<Trigger, "directive">> {
  return trigger.directive !== undefined && !trigger.handedBack;
}

/** Feedback that wakes a ticket begins a round. Past the last one it is held, and this returns false. */
function tryBeginFeedbackRound(transaction: Transaction, trigger: Trigger, id: string, maxRounds: number): boolean {
  const ticket = transaction.view.tickets.get(id);
  if (!trigger.feedback || !ticket.publishing || isBusy(ticket)) return true;
  const rounds = ticket.publishing.rounds + 1;
  if (rounds <= maxRounds) transaction.emit(updatePublishing(ticket, { rounds }));
  else
    holdTrigger(
      transaction,
      trigger,
      `Ticket ${shortId(id)} has had ${formatCount(maxRounds, "round")} of feedback on its pull request. Give this to it to allow as many again.`,
    );
  return rounds <= maxRounds;
}

function decideExplicitStop(view: View, { text, directive, thread }: Trigger): CheckedDecision | undefined {
  if (directive?.action === "accept" || !BARE_STOP.test(text.normalize("NFKC").trim())) return undefined;
  const tickets = directive ? [view.tickets.get(directive.ticket)] : view.tickets.inThread(thread);
  const ticket = onlyTicket(tickets) ?? onlyTicket(tickets.filter(isOpen));
  return ticket && { action: "stop", ticket: ticket.id, reason: "An explicit stop in the ticket's thread." };
}

function decideInThreadOrder(view: View, trigger: Trigger, passThrough: boolean): CheckedDecision | undefined {
  if (hasDirective(trigger)) {
    if (view.triggers.followsAllowed(trigger, "stored")) return undefined;
    const reason =
      trigger.directive.action === "accept" ? "The sender asked for a new ticket." : "The sender chose this ticket.";
    const special =
      (trigger.feedback && "Feedback on the ticket's pull request.") ||
      (trigger.handedOver && `The specialist of ticket ${shortId(trigger.handedOver)} has handed it over.`);
    return { ...trigger.directive, reason: special || reason };
  }
  if (!passThrough || trigger.handedBack) return undefined;
  const ticket = onlyTicket(view.tickets.inThread(trigger.thread).filter(({ closure }) => !closure));
  if (!ticket || isStopped(ticket)) return undefined;
  if (trigger.overheard && (ticket.silent || ticket.requester !== trigger.from)) return undefined;
  if (ticketsMentionedById(view, trigger.text).some(({ id }) => id !== ticket.id)) return undefined;
  if (view.triggers.followsAllowed(trigger, "stored") || view.triggers.followsAllowed(trigger, "held"))
    return undefined;
  return { action: "attach", ticket: ticket.id, reason: "Passed through: its thread has this one ticket." };
}

function onlyTicket(tickets: Ticket[]): Ticket | undefined {
  return tickets.length === 1 ? tickets[0] : undefined;
}
