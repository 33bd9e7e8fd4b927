import { systemClock } from "../adapters/clock";
import { shortId, type Ticket } from "../domain/tickets/ticket";
import { toOneLine } from "../lib/text";
import { Journal } from "../store/journal";
import type { PostgresDatabase } from "./store/database";
import { openPostgresStorage } from "./store/storage";

/** Finds the open tickets whose files are on that token name's devices. It only reads, so a hub may be running. */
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
  const formatRow = ({ id, status, device, title }: Ticket): string =>
    `  ${shortId(id)}  ${status}  ${device}  ${toOneLine(title, 80)}`;
  return [
    "These open tickets have their files on a device that can no longer connect, so they cannot go on, be diffed or be merged:",
    ...tickets.map(formatRow),
    "To move their latest results to other devices, run this with a person's token:",
    ...new Set(tickets.map(({ device }) => `  superagent retire ${device} --from-results`)),
    `To move later work too, start the device with a new token for ${name}, and retire it without --from-results.`,
  ].join("\n");
}
