import type { Note } from "../../domain/knowledge/note";
import { SPECIALISTS_FOLDER } from "../../domain/knowledge/specialist";
import { shortId } from "../../domain/tickets/ticket";
import type { CliApiHandler } from "../command";
import { readTextArgument } from "../input";
import { formatListItem } from "../output";

/** A shorter word, such as "add", could be the start of a ticket's id only by chance. */
const MIN_PREFIX_LENGTH = 4;

/** Tries the words as an id before it searches for them, so that a person can follow the ids in an earlier answer. */
export const handleRecall: CliApiHandler<{ since?: string; until?: string }> = async ({ client, flags }, words) => {
  const byId = await client.call("recall", { id: words.replace(/^superagent\//, "") });
  const isId = byId.triggers.length > 0 && (byId.tickets.length === 0 || words.trim().length >= MIN_PREFIX_LENGTH);
  const found = isId ? byId : await client.call("recall", { query: words, since: flags.since, until: flags.until });
  const items = [
    ...found.tickets.map(({ id, at, status, title, digest, threads, linked }) => [
      `${shortId(id)}  ${at}  ${status}  ${title}`,
      digest,
      threads && `threads: ${threads.join(", ")}`,
      linked?.[0] && `linked: ${linked.map(shortId).join(", ")}`,
    ]),
    ...found.triggers.map(({ id, at, from, thread, text, tickets = [], reason }) => {
      const arrows = tickets.map((ticket) => ` → ${shortId(ticket)}`).join("");
      return [`${id}  ${at}  ${from} in ${thread}${arrows}`, text, reason];
    }),
    ...found.replies.map(({ kind, at, text }) => [`${kind}  ${at}`, text]),
  ];
  return { json: found, text: items.map(formatListItem).join("\n") || "Nothing was found." };
};

export const handleMemory: CliApiHandler = async ({ client }) => {
  const notes = await client.call("notes", {});
  const text = notes.map(formatNote).join("\n") || "There are no notes. `superagent remember TEXT` adds one.";
  return { json: notes, text };
};

type NoteFlags = { note?: string; specialist?: string };

export const handleRemember: CliApiHandler<NoteFlags> = async ({ client, flags }, text) => {
  const { note, specialist } = flags;
  const saved = await client.call("remember", { text: await readTextArgument(text), note, specialist });
  return { json: saved, text: `Remembered as ${saved.id}.` };
};

export const handleForget: CliApiHandler = async ({ client }, note) => {
  const forgotten = await client.call("forget", { note });
  return { json: forgotten, text: `Forgot ${forgotten.id}: ${forgotten.text}\n\`superagent undo\` brings it back.` };
};

export const handleSpecialists: CliApiHandler = async ({ client }) => {
  const catalog = await client.call("roster", {});
  const lines = catalog.specialists.map(({ name, when, agent, model }) => {
    const worker = [agent, model].filter(Boolean).join(", ");
    return `${name}${worker ? ` (${worker})` : ""}: ${when}`;
  });
  const ifEmpty = `There are no specialists. To add one, put a Markdown file in ${SPECIALISTS_FOLDER}.`;
  return { json: catalog, text: [...lines, ...catalog.problems].join("\n") || ifEmpty };
};

export function formatNoteSource({ specialist, from, trigger, ticket }: Note): string {
  const facts = [
    specialist && `for ${specialist}`,
    `from ${from}`,
    trigger && `trigger ${trigger}`,
    ticket && `ticket ${shortId(ticket)}`,
  ];
  return facts.filter(Boolean).join(", ");
}

function formatNote(note: Note): string {
  const hint = note.status === "proposed" && `proposed: \`superagent choose ${note.id} allow\` puts it in effect`;
  return formatListItem([`${note.id}  ${note.text}`, formatNoteSource(note), hint]);
}
