import type { Specialist } from "../../domain/knowledge/specialist";
import { getSpecialistAgent, OWN_WORKER } from "../../domain/tickets/agent-choice";
import type { Journal } from "../../store/journal";
import { isStartedByStranger } from "../../store/lineage";

/**
 * Gives a ticket that is about to start to its specialist's agent, or else to the default one, unless a person has
 * chosen for it. This waits for the start because only then is it known whether the ticket's code is a fork's.
 */
export async function assignAgent(
  journal: Journal,
  id: string,
  specialist: Specialist | undefined,
  defaultAgent: string,
): Promise<void> {
  const agent = getSpecialistAgent(specialist) ?? defaultAgent;
  if (agent === OWN_WORKER) return;
  await journal.commit(({ view, emit }) => {
    const ticket = view.tickets.get(id);
    const choices = [view.triggers.get(ticket.trigger).agent, ticket.takeOvers, ticket.model ?? undefined];
    if (choices.every((choice) => choice === undefined) && !isStartedByStranger(view, ticket))
      emit({ type: "ticket.agentAssigned", ticket: id, agent });
  });
}
