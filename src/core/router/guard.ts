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

/** `problem` tells the model what is wrong and what it may do instead. `forPerson` says why the trigger is held. */
export type GuardResult<T> = { ok: true; value: T } | { ok: false; problem: string; forPerson: string };

const NO_USABLE_DECISION = "The Router's model gave no decision that could be carried out.";
const UNCLEAR_TICKET = "The Router could not tell which ticket this message is about.";

/** Checks what the model proposes for one trigger against the present state. All of it passes, or none. */
export function checkProposals(
  view: View,
  trigger: Trigger,
  proposals: ProposedDecision[],
  specialists: Specialist[],
): GuardResult<CheckedDecision[]> {
  if (proposals.length > MAX_DECISIONS_PER_TRIGGER)
    return rejectProposal(`It has more than ${MAX_DECISIONS_PER_TRIGGER} decisions. Put related requests into one.`);
  if (proposals.length > 1 && proposals.some(({ action }) => action === "ignore")) {
    return rejectProposal('It cannot be ignored and also have another decision. Leave the "ignore" out.');
  }
  if (proposals.length > 1 && trigger.investigable && !trigger.handedBack)
    return rejectProposal("It can have only one decision. Keep the one that matters most.");
  const verdicts: CheckedDecision[] = [];
  const subjects = new Set(view.evaluations.current(trigger.id).map(({ ticket }) => ticket));
  for (const proposal of proposals) {
    const specialist = (proposal.action === "accept" && proposal.specialist?.trim().toLowerCase()) || undefined;
    if (specialist && !specialists.some(({ name }) => name === specialist))
      return rejectProposal(
        `There is no specialist "${specialist}". Name one from the briefing, or none.`,
        "The Router chose a specialist that this repository does not have.",
      );
    const checked = checkProposal(view, trigger, { ...proposal, specialist });
    if (!checked.ok) return checked;
    const subject = "ticket" in checked.value ? checked.value.ticket : `${proposal.title}\n${proposal.scope}`;
    if (subjects.has(subject))
      return rejectProposal(
        'It has two decisions about one ticket. Give one for each ticket, each new one with its own title, and none for a ticket in "partAlreadyWith".',
      );
    subjects.add(subject);
    // A note that does not fit is not worth holding a trigger for.
    const remember = isSenderAllowed(trigger) ? NoteText.safeParse(proposal.remember).data : undefined;
    verdicts.push({ ...checked.value, remember });
  }
  return { ok: true, value: verdicts };
}

function checkProposal(view: View, trigger: Trigger, proposal: ProposedDecision): GuardResult<CheckedDecision> {
  const { action, reason, title, scope, specialist } = proposal;
  const asked = isSenderAllowed(trigger) && (!trigger.overheard || trigger.handedBack !== undefined);
  const reply = asked ? proposal.reply : undefined;
  if (action === "ignore") return { ok: true, value: { action, reason, reply } };
  if (action === "accept" && !asked) return checkInvestigation(view, trigger, proposal);
  if (!isSenderAllowed(trigger))
    return rejectProposal(`Its sender is not allowed to steer or stop work. Use "ignore".`);
  const instead = !asked
    ? `Use "ignore".`
    : action === "stop"
      ? `Use "ignore", with a "reply" that asks for the ticket's id.`
      : `Use "accept" if it asks for work, or else "ignore", with a "reply" that asks for the ticket's id.`;
  if (action === "accept") {
    const [after, ...others] = proposal.after ? findTicketsByReference(view, proposal.after) : [];
    if (proposal.after && (!after || others.length > 0))
      return rejectProposal(
        `"after" needs the id of exactly one ticket. Take one from the briefing, or leave "after" out.`,
        "The Router could not tell which ticket this request is to wait for.",
      );
    return { ok: true, value: { action, reason, reply, title, scope, specialist, after: after?.id } };
  }
  const [ticket, ...others] = findTicketsByReference(view, proposal.ticket ?? "");
  if (!ticket || others.length > 0)
    return rejectProposal(
      `"${action}" needs the id of exactly one ticket in "ticket". Take one from the briefing, if one is meant. ${instead}`,
      UNCLEAR_TICKET,
    );
  if (!isLinkedToTicket(view, trigger, ticket))
    return rejectProposal(
      `Nothing links it to ticket ${ticket.id}: it does not name it, and has another thread, sender and place. ${instead}`,
      `The Router took this message to be about ticket ${shortId(ticket.id)}, but it does not name that ticket, and comes from someone else in another place.`,
    );
  if (ticket.silent && !asked)
    return rejectProposal(`Ticket ${ticket.id} is silent, and takes only messages addressed to us. ${instead}`);
  if (action === "attach" && trigger.handedBack?.ticket === ticket.id) {
    return rejectProposal(
      `The Worker of ticket ${ticket.id} has handed it back, so it cannot go there again. Use "accept" if it asks for other work, "stop" if it asks that ticket to end, or else "ignore".`,
      `The Worker of ticket ${shortId(ticket.id)} says that this message is not its work, and the Router found no other place for it.`,
    );
  }
  return { ok: true, value: { action, reason, reply, scope, ticket: ticket.id } };
}

function checkInvestigation(
  view: View,
  trigger: Trigger,
  { reason, title, scope, specialist, silent }: ProposedDecision,
): GuardResult<CheckedDecision> {
  if (!trigger.investigable)
    return rejectProposal(`It was not addressed to us, so it cannot start work. Use "ignore".`);
  if (!silent)
    return rejectProposal(
      `It was not addressed to us, so it can start only a silent investigation. Set "silent" if it reports a concrete fault, or else use "ignore".`,
    );
  const today = view.tickets.silentCreatedAfter(trigger.at - DAY_MS);
  const ignored = (why: string): GuardResult<CheckedDecision> => ({
    ok: true,
    value: { action: "ignore", reason: why },
  });
  if (today.length >= MAX_INVESTIGATIONS_PER_DAY)
    return ignored(`${MAX_INVESTIGATIONS_PER_DAY} investigations have started within a day.`);
  if (today.some((ticket) => view.triggers.get(ticket.trigger).thread === trigger.thread))
    return ignored("Its thread has had an investigation.");
  return { ok: true, value: { action: "accept", reason, title, scope, specialist, silent } };
}

/** The model names a ticket by its id, or by the trigger that has just made it. */
function findTicketsByReference(view: View, name: string): Ticket[] {
  if (!view.triggers.find(name)) return view.tickets.withPrefix(name);
  return view.evaluations
    .current(name)
    .flatMap(({ action, ticket }) => (action === "accept" && ticket ? [view.tickets.get(ticket)] : []));
}

export function rejectProposal(problem: string, forPerson = NO_USABLE_DECISION): GuardResult<never> {
  return { ok: false, problem, forPerson };
}
