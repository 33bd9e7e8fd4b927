import type { Desk } from "../../domain/desk";
import type { Holder } from "../../domain/device";
import { type Model, ModelError } from "../../domain/model";
import { specialistNamed } from "../../domain/specialist";
import { isOffline, type Ticket } from "../../domain/ticket";
import type { Role } from "./begin";

/** So many tickets can stand in a line of hand-overs. */
const MAX_CHAIN = 3;

/** A ticket that has not `begun` is refused if its specialist has gone. One that has, has the rules in its session. */
export async function roleOf(
  ticket: Ticket,
  begun: boolean,
  { desk, device }: { desk: Desk; device: Holder },
): Promise<Role> {
  const { planFirst, specialist: name } = ticket;
  if (name === null) return { planFirst, colleagues: [] };
  const roster = await device.roster();
  const specialist = begun ? roster.specialists.find((one) => one.name === name) : specialistNamed(roster, name);
  const mayHandOver = !isOffline(ticket) && (await chainLength(ticket, desk)) < MAX_CHAIN;
  return {
    planFirst,
    specialist,
    colleagues: mayHandOver ? roster.specialists.filter((one) => one !== specialist) : [],
  };
}

async function chainLength({ handedOver }: Ticket, desk: Desk): Promise<number> {
  return handedOver ? 1 + (await chainLength(await desk.ticket(handedOver), desk)) : 1;
}

/** A name that one ticket was given and that the provider does not know must not make all other work wait. */
export function named(model: Model, name: string): Model {
  return {
    problem: () => model.problem(),
    complete: (request, signal) =>
      model.complete({ ...request, model: name }, signal).catch((error: unknown) => {
        throw error instanceof ModelError && error.kind === "setup" ? new ModelError("rejected", error.message) : error;
      }),
  };
}
