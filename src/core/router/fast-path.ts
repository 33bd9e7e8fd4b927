import { matches } from "../../domain/draft";
import { count } from "../../domain/text";
import { isBusy, isOpen, isStopped, shortId, type Ticket } from "../../domain/ticket";
import { published } from "../../domain/ticket-events";
import { isAllowed, type Trigger } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { ticketsNamedIn } from "./links";
import { carryOut, hold, passOver, type Verdict } from "./verdict";

const BARE_STOP = /^\/?(stop|停止|止めて)[.!。]*$/i;

/** An explicit stop waits for nothing: not for a pause, a model or an earlier message. */
export function stopIfTold(transaction: Transaction, trigger: Trigger): boolean {
  const verdict = stopVerdict(transaction.view, trigger);
  if (!verdict) return false;
  // The sender cannot know whether their last request has become a ticket yet, and means that too.
  for (const earlier of transaction.view.triggers.storedInThread(trigger.thread)) {
    if (earlier.handedBack)
      carryOut(transaction, earlier, "rule", [{ action: "ignore", reason: "A stop followed it." }]);
  }
  carryOut(transaction, trigger, "rule", [verdict]);
  return true;
}

export interface Rules {
  passThrough: boolean;
  maxRounds: number;
}

/** Decides every stored trigger that rules alone can decide. */
export function runFastPath(transaction: Transaction, { passThrough, maxRounds }: Rules): void {
  const { view } = transaction;
  // A new ticket can let later messages of its thread pass through, so go round until nothing more is decided.
  for (let again = true; again;) {
    again = false;
    const candidates = view.triggers.storedWithDirectiveOrInTicketThread();
    for (const trigger of candidates.filter(isAllowed)) {
      const verdict = stopVerdict(view, trigger) ?? orderlyVerdict(view, trigger, passThrough);
      if (!verdict || (verdict.action === "attach" && !beginRound(transaction, trigger, verdict.ticket, maxRounds)))
        continue;
      carryOut(transaction, trigger, "rule", [verdict]);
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
      (one) => matches(tuning, one) && ticketsNamedIn(view, one.text).length === 0,
    ))
      passOver(transaction, trigger, `Noise, by the rule ${id}.`);
  }
}

/** Whether the sender has already said where it goes. A Worker's hand-back overrides that. */
export function isDirected(trigger: Trigger): trigger is Trigger & Required<Pick<Trigger, "directive">> {
  return trigger.directive !== undefined && !trigger.handedBack;
}

/** Feedback that wakes a ticket begins a round. Past the last one it is held, and this returns false. */
function beginRound(transaction: Transaction, trigger: Trigger, id: string, maxRounds: number): boolean {
  const ticket = transaction.view.tickets.get(id);
  if (!trigger.feedback || !ticket.publishing || isBusy(ticket)) return true;
  const rounds = ticket.publishing.rounds + 1;
  if (rounds <= maxRounds) transaction.emit(published(ticket, { rounds }));
  else
    hold(
      transaction,
      trigger,
      `Ticket ${shortId(id)} has had ${count(maxRounds, "round")} of feedback on its pull request. Give this to it to allow as many again.`,
    );
  return rounds <= maxRounds;
}

function stopVerdict(view: View, { text, directive, thread }: Trigger): Verdict | undefined {
  if (directive?.action === "accept" || !BARE_STOP.test(text.normalize("NFKC").trim())) return undefined;
  const tickets = directive ? [view.tickets.get(directive.ticket)] : view.tickets.inThread(thread);
  const ticket = only(tickets) ?? only(tickets.filter(isOpen));
  return ticket && { action: "stop", ticket: ticket.id, reason: "An explicit stop in the ticket's thread." };
}

function orderlyVerdict(view: View, trigger: Trigger, passThrough: boolean): Verdict | undefined {
  if (isDirected(trigger)) {
    if (view.triggers.followsAllowed(trigger, "stored")) return undefined;
    const reason =
      trigger.directive.action === "accept" ? "The sender asked for a new ticket." : "The sender chose this ticket.";
    const special =
      (trigger.feedback && "Feedback on the ticket's pull request.") ||
      (trigger.handedOver && `The specialist of ticket ${shortId(trigger.handedOver)} has handed it over.`);
    return { ...trigger.directive, reason: special || reason };
  }
  if (!passThrough || trigger.handedBack) return undefined;
  const ticket = only(view.tickets.inThread(trigger.thread).filter(({ closure }) => !closure));
  if (!ticket || isStopped(ticket)) return undefined;
  if (trigger.overheard && (ticket.silent || ticket.requester !== trigger.from)) return undefined;
  if (ticketsNamedIn(view, trigger.text).some(({ id }) => id !== ticket.id)) return undefined;
  if (view.triggers.followsAllowed(trigger, "stored") || view.triggers.followsAllowed(trigger, "held"))
    return undefined;
  return { action: "attach", ticket: ticket.id, reason: "Passed through: its thread has this one ticket." };
}

function only(tickets: Ticket[]): Ticket | undefined {
  return tickets.length === 1 ? tickets[0] : undefined;
}
