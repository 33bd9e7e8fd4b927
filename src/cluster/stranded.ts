import { systemClock } from "../adapters/clock";
import { oneLine } from "../domain/text";
import { shortId, type Ticket } from "../domain/ticket";
import { Journal } from "../store/journal";
import type { Database } from "./postgres/database";
import { openStorage } from "./postgres/storage";

/** The open tickets whose files are on the devices of a token's name. It only reads, so a hub may be running. */
export async function ticketsOnDevicesOf(database: Database, name: string): Promise<Ticket[]> {
  const { journal: log, viewCache } = await openStorage(database);
  const journal = await Journal.open(log, { ...viewCache, write: () => Promise.resolve() }, systemClock);
  const tickets = journal.view.tickets
    .notClosed()
    .filter(({ worktree, device }) => worktree !== null && device?.startsWith(`${name}/`));
  await journal.close();
  return tickets;
}

export function strandedWarning(name: string, tickets: Ticket[]): string {
  return [
    "These open tickets have their files on a device that can no longer connect, so they cannot go on, be diffed or be merged:",
    ...tickets.map(({ id, status, device, title }) => `  ${shortId(id)}  ${status}  ${device}  ${oneLine(title, 80)}`),
    "To move their latest results to other devices, run this with a person's token:",
    ...[...new Set(tickets.map(({ device }) => `  superagent retire ${device} --from-results`))],
    `To move later work too, start the device with a new token for ${name}, and retire it without --from-results.`,
  ].join("\n");
}
