import * as z from "zod";
import { Action } from "../../domain/evaluation";
import type { Ticket } from "../../domain/ticket";
import type { Parsed } from "../../domain/tool";
import type { Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";
import { isLinked } from "./links";
import type { Verdict } from "./verdict";

const MAX_DECISIONS_PER_TRIGGER = 10;

export const ProposedDecision = z.object({
  trigger: z.string(),
  action: Action,
  reason: z.string(),
  ticket: z.string().optional(),
  title: z.string().optional(),
  scope: z.string().optional(),
  after: z.string().optional(),
  reply: z.string().optional(),
});
export type ProposedDecision = z.infer<typeof ProposedDecision>;

/** Checks what the model proposes for one trigger against the present state. All of it passes, or none. */
export function guard(view: View, trigger: Trigger, proposals: ProposedDecision[]): Parsed<Verdict[]> {
  if (proposals.length > MAX_DECISIONS_PER_TRIGGER)
    return refuse(`It has more than ${MAX_DECISIONS_PER_TRIGGER} decisions.`);
  if (proposals.length > 1 && proposals.some(({ action }) => action === "ignore")) {
    return refuse("It cannot be ignored and also have another decision.");
  }
  const verdicts: Verdict[] = [];
  const subjects = new Set(view.currentEvaluations(trigger.id).map(({ ticket }) => ticket));
  for (const proposal of proposals) {
    const checked = check(view, trigger, proposal);
    if (!checked.ok) return checked;
    const subject = "ticket" in checked.value ? checked.value.ticket : `${proposal.title}\n${proposal.scope}`;
    if (subjects.has(subject)) return refuse("It has two decisions about one ticket.");
    subjects.add(subject);
    verdicts.push(checked.value);
  }
  return { ok: true, value: verdicts };
}

function check(view: View, trigger: Trigger, proposal: ProposedDecision): Parsed<Verdict> {
  const { action, reason, reply, title, scope } = proposal;
  if (action === "ignore") return { ok: true, value: { action, reason, reply } };
  if (action === "accept") {
    const [after, ...others] = proposal.after ? ticketsMeant(view, proposal.after) : [];
    if (proposal.after && (!after || others.length > 0)) return refuse(`"after" needs the id of exactly one ticket.`);
    return { ok: true, value: { action, reason, reply, title, scope, after: after?.id } };
  }
  const [ticket, ...others] = ticketsMeant(view, proposal.ticket ?? "");
  if (!ticket || others.length > 0) return refuse(`"${action}" needs the id of exactly one ticket in "ticket".`);
  if (!isLinked(view, trigger, ticket)) return refuse(`Nothing links it to ticket ${ticket.id}.`);
  if (action === "attach" && trigger.handedBack?.ticket === ticket.id) {
    return refuse(`The Worker of ticket ${ticket.id} has handed it back, so it cannot go there again.`);
  }
  return { ok: true, value: { action, reason, reply, ticket: ticket.id } };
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
