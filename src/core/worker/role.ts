import { requireSpecialist, type Specialist } from "../../domain/knowledge/specialist";
import { isUntrusted, type Ticket } from "../../domain/tickets/ticket";
import { type Model, ModelError } from "../../ports/model";
import type { WorkerHost } from "../../ports/worker-host";
import type { WorktreeHost } from "../../ports/worktree-host";

/** At most this many tickets can follow from one another by hand-overs. */
const MAX_HAND_OVER_CHAIN = 3;

export interface WorkerRole {
  planFirst: boolean;
  specialist?: Specialist;
  /** The Worker may hand work over to these other specialists. */
  colleagues: Specialist[];
}

/** Throws if a new ticket's specialist no longer exists. A started ticket has the specialist's rules in its session. */
export async function resolveWorkerRole(
  ticket: Ticket,
  hasStarted: boolean,
  { host, device }: { host: WorkerHost; device: WorktreeHost },
): Promise<WorkerRole> {
  const { planFirst, specialist: name } = ticket;
  if (name === null) return { planFirst, colleagues: [] };
  const catalog = await device.readSpecialists();
  const { specialists } = catalog;
  const specialist = hasStarted ? specialists.find((other) => other.name === name) : requireSpecialist(catalog, name);
  const mayHandOver = !isUntrusted(ticket) && (await measureHandOverChain(ticket, host)) < MAX_HAND_OVER_CHAIN;
  return { planFirst, specialist, colleagues: mayHandOver ? specialists.filter((other) => other !== specialist) : [] };
}

async function measureHandOverChain({ handedOver }: Ticket, host: WorkerHost): Promise<number> {
  return handedOver ? 1 + (await measureHandOverChain(await host.getTicket(handedOver), host)) : 1;
}

/** Returns the paragraphs that the role adds to the system prompt. */
export function describeRole({ planFirst, specialist, colleagues }: WorkerRole): string[] {
  const others = colleagues.map(({ name, when }) => `- ${name}: ${when}`);
  return [
    specialist && `You are the project's ${specialist.name} specialist. Its rules for you:\n\n${specialist.rules}`,
    others.length > 0 &&
      ["If the request needs work that is another specialist's, `hand_over` that part:", ...others].join("\n"),
    planFirst &&
      "The requester wants to approve your plan first. Read what you need, then call `plan`. Until it is approved, you can neither change files nor run commands.",
  ].filter((paragraph) => typeof paragraph === "string");
}

/** Marks each request as the ticket's, so that an outage or a limit can tell which tickets it holds up. */
export function withTicket(model: Model, ticket: string): Model {
  return {
    findSetupProblem: () => model.findSetupProblem(),
    complete: (request, signal) => model.complete({ ...request, ticket }, signal),
  };
}

/**
 * Uses this name for each request that has none. A set-up error becomes a rejection, so that one ticket's unknown model
 * name does not make all other work wait.
 */
export function withModelName(model: Model, name: string): Model {
  return {
    findSetupProblem: () => model.findSetupProblem(),
    complete: (request, signal) =>
      model.complete({ ...request, model: request.model ?? name }, signal).catch((error: unknown) => {
        throw error instanceof ModelError && error.kind === "setup" ? new ModelError("rejected", error.message) : error;
      }),
  };
}
