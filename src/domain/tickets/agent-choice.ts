// Decides who does a ticket: our own Worker, or an outside agent.
import * as z from "zod";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Specialist } from "../knowledge/specialist";
import type { Ticket } from "./ticket";

/** Wherever an agent can be named, this name means Superagent's own Worker. */
export const OWN_WORKER = "superagent";

export const AgentOptions = z.object({
  /** An agent with a `problem`, such as a missing program or key, cannot be chosen. */
  agents: z.array(z.object({ name: z.string(), label: z.string(), problem: z.string().optional() })),
  defaultAgent: z.string(),
  /** In a team, our own Worker does every ticket. */
  isTeam: z.boolean(),
});
export type AgentOptions = z.infer<typeof AgentOptions>;

/** Returns the name as a ticket stores it, which for our own Worker is no name. */
export function toOutsideAgent(name: string | undefined): string | undefined {
  return name === OWN_WORKER ? undefined : name;
}

/** A specialist that names a model and no agent means that model for our own Worker. */
export function getSpecialistAgent(specialist: Specialist | undefined): string | undefined {
  return specialist?.agent ?? (specialist?.model ? OWN_WORKER : undefined);
}

/** A specialist's model is for the specialist's agent, and another may not be able to use it. */
export function getTicketModel(
  { model, agent }: Pick<Ticket, "model" | "agent">,
  specialist: Specialist | undefined,
): string | undefined {
  return model ?? (toOutsideAgent(specialist?.agent) === agent ? specialist?.model : undefined);
}

export function listUsableAgents({ agents }: AgentOptions): AgentOptions["agents"] {
  return agents.filter(({ problem }) => problem === undefined);
}

/** Throws unless this agent can take a ticket. `source` says where the name is from, if the person did not just give it. */
export function requireAgent(options: AgentOptions, name: string, source?: string): void {
  const problem = findAgentProblem(options, name);
  if (problem) throw new UserError(source ? `${source} ${problem}` : problem);
}

function findAgentProblem({ agents, isTeam }: AgentOptions, name: string): string | undefined {
  if (name === OWN_WORKER) return undefined;
  if (isTeam)
    return "Outside agents do not run in a team. Leave the agent out, and Superagent's own Worker does the ticket.";
  const agent = agents.find((other) => other.name === name);
  if (agent) return agent.problem;
  const names = [OWN_WORKER, ...agents.map((other) => other.name)].join(", ");
  return `There is no agent "${toOneLine(name, 60)}". The agents are ${names}. To add one, put it in superagent.agents in your own settings.`;
}
