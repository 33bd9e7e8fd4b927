import * as z from "zod";
import { Action } from "../../domain/evaluation";
import { NoteText } from "../../domain/memory";
import type { Specialist } from "../../domain/specialist";
import { shortId, type Ticket } from "../../domain/ticket";
import { isAllowed, type Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";
import { isLinked } from "./links";
import type { Verdict } from "./verdict";

const MAX_DECISIONS_PER_TRIGGER = 10;
const MAX_INVESTIGATIONS_A_DAY = 10;
const DAY_MS = 86_400_000;

export const ProposedDecision = z.object({
  trigger: z.string(),
  action: Action,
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
export type Checked<T> = { ok: true; value: T } | { ok: false; problem: string; forPerson: string };

const UNUSABLE = "The Router's model gave no decision that could be carried out.";
const UNCLEAR_TICKET = "The Router could not tell which ticket this message is about.";

/** Checks what the model proposes for one trigger against the present state. All of it passes, or none. */
export function guard(
  view: View,
  trigger: Trigger,
  proposals: ProposedDecision[],
  specialists: Specialist[],
): Checked<Verdict[]> {
  if (proposals.length > MAX_DECISIONS_PER_TRIGGER)
    return refuse(`It has more than ${MAX_DECISIONS_PER_TRIGGER} decisions. Put related requests into one.`);
  if (proposals.length > 1 && proposals.some(({ action }) => action === "ignore")) {
    return refuse('It cannot be ignored and also have another decision. Leave the "ignore" out.');
  }
  if (proposals.length > 1 && trigger.investigable && !trigger.handedBack)
    return refuse("It can have only one decision. Keep the one that matters most.");
  const verdicts: Verdict[] = [];
  const subjects = new Set(view.evaluations.current(trigger.id).map(({ ticket }) => ticket));
  for (const proposal of proposals) {
    const specialist = (proposal.action === "accept" && proposal.specialist?.trim().toLowerCase()) || undefined;
    if (specialist && !specialists.some(({ name }) => name === specialist))
      return refuse(
        `There is no specialist "${specialist}". Name one from the briefing, or none.`,
        "The Router chose a specialist that this repository does not have.",
      );
    const checked = check(view, trigger, { ...proposal, specialist });
    if (!checked.ok) return checked;
    const subject = "ticket" in checked.value ? checked.value.ticket : `${proposal.title}\n${proposal.scope}`;
    if (subjects.has(subject))
      return refuse(
        'It has two decisions about one ticket. Give one for each ticket, each new one with its own title, and none for a ticket in "partAlreadyWith".',
      );
    subjects.add(subject);
    // A note that does not fit is not worth holding a trigger for.
    const remember = isAllowed(trigger) ? NoteText.safeParse(proposal.remember).data : undefined;
    verdicts.push({ ...checked.value, remember });
  }
  return { ok: true, value: verdicts };
}

function check(view: View, trigger: Trigger, proposal: ProposedDecision): Checked<Verdict> {
  const { action, reason, title, scope, specialist } = proposal;
  const asked = isAllowed(trigger) && (!trigger.overheard || trigger.handedBack !== undefined);
  const reply = asked ? proposal.reply : undefined;
  if (action === "ignore") return { ok: true, value: { action, reason, reply } };
  if (action === "accept" && !asked) return investigation(view, trigger, proposal);
  if (!isAllowed(trigger)) return refuse(`Its sender is not allowed to steer or stop work. Use "ignore".`);
  const instead = !asked
    ? `Use "ignore".`
    : action === "stop"
      ? `Use "ignore", with a "reply" that asks for the ticket's id.`
      : `Use "accept" if it asks for work, or else "ignore", with a "reply" that asks for the ticket's id.`;
  if (action === "accept") {
    const [after, ...others] = proposal.after ? ticketsMeant(view, proposal.after) : [];
    if (proposal.after && (!after || others.length > 0))
      return refuse(
        `"after" needs the id of exactly one ticket. Take one from the briefing, or leave "after" out.`,
        "The Router could not tell which ticket this request is to wait for.",
      );
    return { ok: true, value: { action, reason, reply, title, scope, specialist, after: after?.id } };
  }
  const [ticket, ...others] = ticketsMeant(view, proposal.ticket ?? "");
  if (!ticket || others.length > 0)
    return refuse(
      `"${action}" needs the id of exactly one ticket in "ticket". Take one from the briefing, if one is meant. ${instead}`,
      UNCLEAR_TICKET,
    );
  if (!isLinked(view, trigger, ticket))
    return refuse(
      `Nothing links it to ticket ${ticket.id}: it does not name it, and has another thread, sender and place. ${instead}`,
      `The Router took this message to be about ticket ${shortId(ticket.id)}, but it does not name that ticket, and comes from someone else in another place.`,
    );
  if (ticket.silent && !asked)
    return refuse(`Ticket ${ticket.id} is silent, and takes only messages addressed to us. ${instead}`);
  if (action === "attach" && trigger.handedBack?.ticket === ticket.id) {
    return refuse(
      `The Worker of ticket ${ticket.id} has handed it back, so it cannot go there again. Use "accept" if it asks for other work, "stop" if it asks that ticket to end, or else "ignore".`,
      `The Worker of ticket ${shortId(ticket.id)} says that this message is not its work, and the Router found no other place for it.`,
    );
  }
  return { ok: true, value: { action, reason, reply, scope, ticket: ticket.id } };
}

function investigation(
  view: View,
  trigger: Trigger,
  { reason, title, scope, specialist, silent }: ProposedDecision,
): Checked<Verdict> {
  if (!trigger.investigable) return refuse(`It was not addressed to us, so it cannot start work. Use "ignore".`);
  if (!silent)
    return refuse(
      `It was not addressed to us, so it can start only a silent investigation. Set "silent" if it reports a concrete fault, or else use "ignore".`,
    );
  const today = view.tickets.silentCreatedAfter(trigger.at - DAY_MS);
  const ignored = (why: string): Checked<Verdict> => ({ ok: true, value: { action: "ignore", reason: why } });
  if (today.length >= MAX_INVESTIGATIONS_A_DAY)
    return ignored(`${MAX_INVESTIGATIONS_A_DAY} investigations have started within a day.`);
  if (today.some((ticket) => view.triggers.get(ticket.trigger).thread === trigger.thread))
    return ignored("Its thread has had an investigation.");
  return { ok: true, value: { action: "accept", reason, title, scope, specialist, silent } };
}

/** The model names a ticket by its id, or by the trigger that has just made it. */
function ticketsMeant(view: View, name: string): Ticket[] {
  if (!view.triggers.find(name)) return view.tickets.withPrefix(name);
  return view.evaluations
    .current(name)
    .flatMap(({ action, ticket }) => (action === "accept" && ticket ? [view.tickets.get(ticket)] : []));
}

export function refuse(problem: string, forPerson = UNUSABLE): Checked<never> {
  return { ok: false, problem, forPerson };
}
