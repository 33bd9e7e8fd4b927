import type { Specialist } from "../../../domain/knowledge/specialist";
import type { TriggerMetadata } from "../../../domain/messages/trigger";
import { type AgentOptions, getSpecialistAgent, OWN_WORKER, requireAgent } from "../../../domain/tickets/agent-choice";
import { requireTrustedOrigin } from "../../../store/lineage";
import type { View } from "../../../store/view";

type CheckedMessage = Partial<Pick<TriggerMetadata, "agent" | "after" | "planFirst" | "directive" | "thread">>;

/** Refuses a request whose agent could not take it. A message that may be a follow-up is not held to the default. */
export function checkRequestedAgent(
  view: View,
  { agent, after, planFirst, directive, thread }: CheckedMessage,
  specialist: Specialist | undefined,
  { agentOptions, defaultAgent }: { agentOptions: () => AgentOptions; defaultAgent: () => string },
): void {
  if (directive?.action === "attach" || agent === OWN_WORKER) return;
  if (agent !== undefined) {
    requireAgent(agentOptions(), agent);
    if (after !== undefined) requireTrustedOrigin(view, view.tickets.getByPrefix(after));
    return;
  }
  const specialistAgent = getSpecialistAgent(specialist);
  const name = specialistAgent ?? defaultAgent();
  const isNewTicket = [directive, specialist, after, planFirst].some(Boolean);
  const mayBeFollowUp = !isNewTicket && thread !== undefined && view.tickets.inThread(thread).length > 0;
  if (name === OWN_WORKER || mayBeFollowUp) return;
  const options = agentOptions();
  if (options.isTeam) return;
  const source = specialistAgent ? `The specialist ${specialist?.name}` : "superagent.defaultAgent";
  requireAgent(options, name, `${source} names the agent ${name}.`);
}
