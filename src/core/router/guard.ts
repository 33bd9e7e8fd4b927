import * as z from "zod";
import { Action } from "../../domain/evaluation";
import { NoteText } from "../../domain/memory";
import type { Specialist } from "../../domain/specialist";
import type { Ticket } from "../../domain/ticket";
import type { Parsed } from "../../domain/tool";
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

/** Checks what the model proposes for one trigger against the present state. All of it passes, or none. */
export function guard(
  view: View,
  trigger: Trigger,
  proposals: ProposedDecision[],
  specialists: Specialist[],
): Parsed<Verdict[]> {
  if (proposals.length > MAX_DECISIONS_PER_TRIGGER)
    return refuse(`It has more than ${MAX_DECISIONS_PER_TRIGGER} decisions.`);
  if (proposals.length > 1 && proposals.some(({ action }) => action === "ignore")) {
    return refuse("It cannot be ignored and also have another decision.");
  }
  if (proposals.length > 1 && trigger.investigable && !trigger.handedBack)
    return refuse("It can have only one decision.");
  const verdicts: Verdict[] = [];
  const subjects = new Set(view.currentEvaluations(trigger.id).map(({ ticket }) => ticket));
  for (const proposal of proposals) {
    const specialist = (proposal.action === "accept" && proposal.specialist?.trim().toLowerCase()) || undefined;
    if (specialist && !specialists.some(({ name }) => name === specialist))
      return refuse(`There is no specialist "${specialist}". Name one from the briefing, or none.`);
    const checked = check(view, trigger, { ...proposal, specialist });
    if (!checked.ok) return checked;
    const subject = "ticket" in checked.value ? checked.value.ticket : `${proposal.title}\n${proposal.scope}`;
    if (subjects.has(subject)) return refuse("It has two decisions about one ticket.");
    subjects.add(subject);
    // A note that does not fit is not worth holding a trigger for.
    const remember = isAllowed(trigger) ? NoteText.safeParse(proposal.remember).data : undefined;
    verdicts.push({ ...checked.value, remember });
  }
  return { ok: true, value: verdicts };
}

function check(view: View, trigger: Trigger, proposal: ProposedDecision): Parsed<Verdict> {
  const { action, reason, title, scope, specialist } = proposal;
  const asked = isAllowed(trigger) && (!trigger.overheard || trigger.handedBack !== undefined);
  const reply = asked ? proposal.reply : undefined;
  if (action === "ignore") return { ok: true, value: { action, reason, reply } };
  if (action === "accept" && !asked) return investigation(view, trigger, proposal);
  if (!isAllowed(trigger)) return refuse("Its sender is not allowed to steer or stop work.");
  if (action === "accept") {
    const [after, ...others] = proposal.after ? ticketsMeant(view, proposal.after) : [];
    if (proposal.after && (!after || others.length > 0)) return refuse(`"after" needs the id of exactly one ticket.`);
    return { ok: true, value: { action, reason, reply, title, scope, specialist, after: after?.id } };
  }
  const [ticket, ...others] = ticketsMeant(view, proposal.ticket ?? "");
  if (!ticket || others.length > 0) return refuse(`"${action}" needs the id of exactly one ticket in "ticket".`);
  if (!isLinked(view, trigger, ticket)) return refuse(`Nothing links it to ticket ${ticket.id}.`);
  if (ticket.silent && !asked) return refuse(`Ticket ${ticket.id} is silent, and takes only messages addressed to us.`);
  if (action === "attach" && trigger.handedBack?.ticket === ticket.id) {
    return refuse(`The Worker of ticket ${ticket.id} has handed it back, so it cannot go there again.`);
  }
  return { ok: true, value: { action, reason, reply, ticket: ticket.id } };
}

function investigation(
  view: View,
  trigger: Trigger,
  { reason, title, scope, specialist, silent }: ProposedDecision,
): Parsed<Verdict> {
  if (!trigger.investigable) return refuse("It was not addressed to us, so it cannot start work.");
  if (!silent) return refuse("It was not addressed to us, so it can start only a silent investigation.");
  const today = view.tickets.where("createdAt > ? AND body ->> 'silent'", trigger.at - DAY_MS);
  const ignored = (why: string): Parsed<Verdict> => ({ ok: true, value: { action: "ignore", reason: why } });
  if (today.length >= MAX_INVESTIGATIONS_A_DAY)
    return ignored(`${MAX_INVESTIGATIONS_A_DAY} investigations have started within a day.`);
  if (today.some((ticket) => view.triggers.get(ticket.trigger).thread === trigger.thread))
    return ignored("Its thread has had an investigation.");
  return { ok: true, value: { action: "accept", reason, title, scope, specialist, silent } };
}

/** The model names a ticket by its id, or by the trigger that has just made it. */
function ticketsMeant(view: View, name: string): Ticket[] {
  if (!view.triggers.find(name)) return view.ticketsStartingWith(name);
  return view
    .currentEvaluations(name)
    .flatMap(({ action, ticket }) => (action === "accept" && ticket ? [view.tickets.get(ticket)] : []));
}

function refuse(problem: string): Parsed<never> {
  return { ok: false, problem };
}
