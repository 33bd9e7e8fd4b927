import { systemClock } from "../adapters/clock";
import { shortId, type Ticket } from "../domain/tickets/ticket";
import { toOneLine } from "../lib/text";
import { Journal } from "../store/journal";
import type { PostgresDatabase } from "./store/database";
import { openPostgresStorage } from "./store/storage";

/** The open tickets whose files are on the devices of a token's name. It only reads, so a hub may be running. */
export async function findStrandedTickets(database: PostgresDatabase, name: string): Promise<Ticket[]> {
  const { journal: log, viewCache } = await openPostgresStorage(database);
  const journal = await Journal.open(log, { ...viewCache, write: () => Promise.resolve() }, systemClock);
  const tickets = journal.view.tickets
    .notClosed()
    .filter(({ worktree, device }) => worktree !== null && device?.startsWith(`${name}/`));
  await journal.close();
  return tickets;
}

export function describeStrandedTickets(name: string, tickets: Ticket[]): string {
  return [
    "These open tickets have their files on a device that can no longer connect, so they cannot go on, be diffed or be merged:",
    ...tickets.map(
      ({ id, status, device, title }) => `  ${shortId(id)}  ${status}  ${device}  ${toOneLine(title, 80)}`,
    ),
    "To move their latest results to other devices, run this with a person's token:",
    ...[...new Set(tickets.map(({ device }) => `  superagent retire ${device} --from-results`))],
    `To move later work too, start the device with a new token for ${name}, and retire it without --from-results.`,
  ].join("\n");
}
