import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ApiClient } from "../api/methods";
import { listSessionOwners, sessionId } from "../domain/tickets/ticket";
import { getErrorMessage, UserError } from "../lib/errors";
import { listAllRows, SessionCursor } from "./paging";

const OWNER_ONLY = { mode: 0o600 };

const toJsonLines = (rows: unknown[]): string => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** Writes all that is stored into a folder that is new or empty, as plain JSON Lines. */
export async function exportStore(client: ApiClient, folder: string): Promise<{ tickets: number; triggers: number }> {
  const existing = await mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => readdir(folder))
    .catch((error: unknown) => {
      throw new UserError(`The export cannot go to ${folder}: ${getErrorMessage(error)}`);
    });
  if (existing.length > 0) throw new UserError(`${folder} is not empty. Choose a new folder for the export.`);
  // In a checkout, the next ticket would otherwise commit the export to its branch, where no erasure reaches it.
  await writeFile(join(folder, ".gitignore"), "*\n");
  for (const name of ["sessions", "attachments"]) await mkdir(join(folder, name));
  const writeRows = (name: string, rows: unknown[]): Promise<void> =>
    writeFile(join(folder, `${name}.jsonl`), toJsonLines(rows), OWNER_ONLY);

  async function* readJournal(): AsyncGenerator<string> {
    for (let from = 0, page; (page = await client.call("journal", { from })).length > 0; from += page.length)
      yield toJsonLines(page);
  }
  await writeFile(join(folder, "journal.jsonl"), readJournal(), OWNER_ONLY);
  const [tickets, triggers] = [await listAllRows(client, "tickets"), await listAllRows(client, "triggers")];
  await writeRows("tickets", tickets);
  await writeRows("triggers", triggers);
  for (const name of ["evaluations", "replies"] as const) await writeRows(name, await listAllRows(client, name));
  await writeRows("decisions", await client.call("decisions", {}));
  await writeRows("notes", await client.call("notes", {}));
  const files = new Set(triggers.flatMap(({ attachments = [] }) => attachments.map(({ id }) => id)));
  for (const ticket of tickets) {
    for (const id of await client.call("ticketPictures", { ticket: ticket.id })) files.add(id);
    for (const agent of listSessionOwners(ticket)) {
      const entries = await new SessionCursor(client, ticket.id, 0, agent).next();
      if (entries.length > 0) await writeRows(join("sessions", sessionId(ticket.id, agent)), entries);
    }
  }
  for (const id of files) {
    const base64 = await client.call("attachment", { id });
    await writeFile(join(folder, "attachments", id), Buffer.from(base64, "base64"), OWNER_ONLY);
  }
  return { tickets: tickets.length, triggers: triggers.length };
}
