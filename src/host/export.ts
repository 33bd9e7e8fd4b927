import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { listAll, SessionCursor } from "../api/follow";
import type { Client } from "../api/table";
import { messageOf, Refusal } from "../domain/refusal";
import { sessionId, sessionsOf } from "../domain/ticket";

const PRIVATE = { mode: 0o600 };

const jsonLines = (rows: unknown[]): string => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** Writes all that is stored into a folder that is new or empty, as plain JSON Lines. */
export async function exportAll(client: Client, folder: string): Promise<{ tickets: number; triggers: number }> {
  const present = await mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => readdir(folder))
    .catch((error: unknown) => {
      throw new Refusal(`The export cannot go to ${folder}: ${messageOf(error)}`);
    });
  if (present.length > 0) throw new Refusal(`${folder} is not empty. Choose a new folder for the export.`);
  // In a checkout, the next ticket would otherwise commit the export to its branch, where no erasure reaches it.
  await writeFile(join(folder, ".gitignore"), "*\n");
  for (const name of ["sessions", "attachments"]) await mkdir(join(folder, name));
  const write = (name: string, rows: unknown[]): Promise<void> =>
    writeFile(join(folder, `${name}.jsonl`), jsonLines(rows), PRIVATE);

  async function* journal(): AsyncGenerator<string> {
    for (let from = 0, page; (page = await client.call("journal", { from })).length > 0; from += page.length)
      yield jsonLines(page);
  }
  await writeFile(join(folder, "journal.jsonl"), journal(), PRIVATE);
  const [tickets, triggers] = [await listAll(client, "tickets"), await listAll(client, "triggers")];
  await write("tickets", tickets);
  await write("triggers", triggers);
  for (const name of ["evaluations", "replies"] as const) await write(name, await listAll(client, name));
  await write("decisions", await client.call("decisions", {}));
  await write("notes", await client.call("notes", {}));
  for (const ticket of tickets) {
    for (const agent of sessionsOf(ticket)) {
      const entries = await new SessionCursor(client, ticket.id, 0, agent).next();
      if (entries.length > 0) await write(join("sessions", sessionId(ticket.id, agent)), entries);
    }
  }
  for (const id of new Set(triggers.flatMap(({ attachments = [] }) => attachments.map((file) => file.id))))
    await writeFile(
      join(folder, "attachments", id),
      Buffer.from(await client.call("attachment", { id }), "base64"),
      PRIVATE,
    );
  return { tickets: tickets.length, triggers: triggers.length };
}
