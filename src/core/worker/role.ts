import { requireSpecialist } from "../../domain/knowledge/specialist";
import { isUntrusted, type Ticket } from "../../domain/tickets/ticket";
import { type Model, ModelError } from "../../ports/model";
import type { WorkerHost } from "../../ports/worker-host";
import type { WorktreeHost } from "../../ports/worktree-host";
import type { WorkerRole } from "./opening-entries";

/** So many tickets can stand in a line of hand-overs. */
const MAX_CHAIN = 3;

/** A ticket that has not `begun` is refused if its specialist has gone. One that has, has the rules in its session. */
export async function resolveWorkerRole(
  ticket: Ticket,
  begun: boolean,
  { host, device }: { host: WorkerHost; device: WorktreeHost },
): Promise<WorkerRole> {
  const { planFirst, specialist: name } = ticket;
  if (name === null) return { planFirst, colleagues: [] };
  const roster = await device.readSpecialists();
  const specialist = begun ? roster.specialists.find((one) => one.name === name) : requireSpecialist(roster, name);
  const mayHandOver = !isUntrusted(ticket) && (await chainLength(ticket, host)) < MAX_CHAIN;
  return {
    planFirst,
    specialist,
    colleagues: mayHandOver ? roster.specialists.filter((one) => one !== specialist) : [],
  };
}

async function chainLength({ handedOver }: Ticket, host: WorkerHost): Promise<number> {
  return handedOver ? 1 + (await chainLength(await host.getTicket(handedOver), host)) : 1;
}

/** A name that one ticket was given and that the provider does not know must not make all other work wait. */
export function withModelName(model: Model, name: string): Model {
  return {
    findSetupProblem: () => model.findSetupProblem(),
    complete: (request, signal) =>
      model.complete({ ...request, model: name }, signal).catch((error: unknown) => {
        throw error instanceof ModelError && error.kind === "setup" ? new ModelError("rejected", error.message) : error;
      }),
  };
}
