import * as z from "zod";
import { NoteText } from "../../domain/knowledge/note";
import type { Specialist } from "../../domain/knowledge/specialist";
import { RoutingAction } from "../../domain/messages/evaluation";
import { isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import type { View } from "../../store/view";
import type { CheckedDecision } from "./record-decisions";
import { isLinkedToTicket } from "./ticket-links";

const MAX_DECISIONS_PER_TRIGGER = 10;
const MAX_INVESTIGATIONS_PER_DAY = 10;
const DAY_MS = 86_400_000;

export const ProposedDecision = z.object({
  trigger: z.string(),
  action: RoutingAction,
  reason: z.string(),
  ticket: z.string().optional(),
  title: z.string().optional(),
  scope: z.string().optional(),
  after: z.string().optional(),
  reply: z.string().optional(),
  silent: z.boolean().optional(),
  specialist: z.string().optional(),
  remember: z.string().optional(),
});
export type ProposedDecision = z.infer<typeof ProposedDecision>;

/** `problem` tells the model what is wrong and what to do instead. `forPerson` says why the trigger is held. */
type GuardResult<T> = { ok: true; value: T } | { ok: false; problem: string; forPerson: string };

/**
 * Checks the model's proposals for one trigger against the present state. Either all of them pass, or none does. A
 * string in place of the proposals says why they could not be read.
 */
export function checkProposals(
  view: View,
  trigger: Trigger,
  proposals: ProposedDecision[] | string,
  specialists: Specialist[],
): GuardResult<CheckedDecision[]> {
  if (typeof proposals === "string") return reject(proposals);
  if (proposals.length > MAX_DECISIONS_PER_TRIGGER)
    return reject(`It has more than ${MAX_DECISIONS_PER_TRIGGER} decisions. Put related requests into one.`);
  if (proposals.length > 1 && proposals.some(({ action }) => action === "ignore"))
    return reject('It cannot be ignored and also have another decision. Leave the "ignore" out.');
  if (proposals.length > 1 && trigger.investigable && !trigger.handedBack)
    return reject("It can have only one decision. Keep the one that matters most.");
  const decisions: CheckedDecision[] = [];
  const subjects = new Set(view.evaluations.current(trigger.id).map(({ ticket }) => ticket));
  for (const proposal of proposals) {
    const specialist = (proposal.action === "accept" && proposal.specialist?.trim().toLowerCase()) || undefined;
    if (specialist && !specialists.some(({ name }) => name === specialist))
      return reject(
        `There is no specialist "${specialist}". Name one from the briefing, or none.`,
        "The Router chose a specialist that this repository does not have.",
      );
    const checked = checkProposal(view, trigger, { ...proposal, specialist });
    if (!checked.ok) return checked;
    const subject = "ticket" in checked.value ? checked.value.ticket : `${proposal.title}\n${proposal.scope}`;
    if (subjects.has(subject))
      return reject(
        'It has two decisions about one ticket. Give one for each ticket, each new one with its own title, and none for a ticket in "partAlreadyWith".',
      );
    subjects.add(subject);
    // An invalid note is dropped, since it is not worth holding the trigger for.
    const remember = isSenderAllowed(trigger) ? NoteText.safeParse(proposal.remember).data : undefined;
    decisions.push({ ...checked.value, remember });
  }
  return pass(decisions);
}

function checkProposal(view: View, trigger: Trigger, proposal: ProposedDecision): GuardResult<CheckedDecision> {
  const { action, reason, title, scope, specialist } = proposal;
  const isRequest = isSenderAllowed(trigger) && (!trigger.overheard || trigger.handedBack !== undefined);
  const reply = isRequest ? proposal.reply : undefined;
  if (action === "ignore") return pass({ action, reason, reply });
  if (action === "accept" && !isRequest) return checkInvestigation(view, trigger, proposal);
  if (!isSenderAllowed(trigger)) return reject(`Its sender is not allowed to steer or stop work. Use "ignore".`);
  if (action === "accept") {
    const after = findTicketByReference(view, proposal.after ?? "");
    if (proposal.after && !after)
      return reject(
        `"after" needs the id of exactly one ticket. Take one from the briefing, or leave "after" out.`,
        "The Router could not tell which ticket this request is to wait for.",
      );
    return pass({ action, reason, reply, title, scope, specialist, after: after?.id });
  }
  const otherActions = action === "stop" ? `"ignore"` : `"accept" if it asks for work, or else "ignore"`;
  const instead = isRequest ? `Use ${otherActions}, with a "reply" that asks for the ticket's id.` : `Use "ignore".`;
  const ticket = findTicketByReference(view, proposal.ticket ?? "");
  if (!ticket)
    return reject(
      `"${action}" needs the id of exactly one ticket in "ticket". Take one from the briefing, if one is meant. ${instead}`,
      "The Router could not tell which ticket this message is about.",
    );
  if (!isLinkedToTicket(view, trigger, ticket))
    return reject(
      `Nothing links it to ticket ${ticket.id}: it does not name it, and has another thread, sender and place. ${instead}`,
      `The Router took this message to be about ticket ${shortId(ticket.id)}, but it does not name that ticket, and comes from someone else in another place.`,
    );
  if (ticket.silent && !isRequest)
    return reject(`Ticket ${ticket.id} is silent, and takes only messages addressed to us. ${instead}`);
  if (action === "attach" && trigger.handedBack?.ticket === ticket.id)
    return reject(
      `The Worker of ticket ${ticket.id} has handed it back, so it cannot go there again. Use "accept" if it asks for other work, "stop" if it asks that ticket to end, or else "ignore".`,
      `The Worker of ticket ${shortId(ticket.id)} says that this message is not its work, and the Router found no other place for it.`,
    );
  return pass({ action, reason, reply, scope, ticket: ticket.id });
}

function checkInvestigation(view: View, trigger: Trigger, proposal: ProposedDecision): GuardResult<CheckedDecision> {
  const { reason, title, scope, specialist, silent } = proposal;
  if (!trigger.investigable) return reject(`It was not addressed to us, so it cannot start work. Use "ignore".`);
  if (!silent)
    return reject(
      `It was not addressed to us, so it can start only a silent investigation. Set "silent" if it reports a concrete fault, or else use "ignore".`,
    );
  const today = view.tickets.silentCreatedAfter(trigger.at - DAY_MS);
  if (today.length >= MAX_INVESTIGATIONS_PER_DAY)
    return pass({
      action: "ignore",
      reason: `${MAX_INVESTIGATIONS_PER_DAY} investigations have started within a day.`,
    });
  if (today.some((ticket) => view.triggers.get(ticket.trigger).thread === trigger.thread))
    return pass({ action: "ignore", reason: "Its thread has had an investigation." });
  return pass({ action: "accept", reason, title, scope, specialist, silent });
}

/** The model names a ticket by its id, or by the trigger that has just made it. An ambiguous name finds nothing. */
function findTicketByReference(view: View, reference: string): Ticket | undefined {
  const accepted = view.evaluations.current(reference).filter(({ action }) => action === "accept");
  const tickets = view.triggers.find(reference)
    ? accepted.flatMap(({ ticket }) => (ticket ? [view.tickets.get(ticket)] : []))
    : view.tickets.withPrefix(reference);
  return tickets.length === 1 ? tickets[0] : undefined;
}

function reject(problem: string, forPerson?: string): GuardResult<never> {
  return {
    ok: false,
    problem,
    forPerson: forPerson ?? "The Router's model gave no decision that could be carried out.",
  };
}

function pass<T>(value: T): GuardResult<T> {
  return { ok: true, value };
}
