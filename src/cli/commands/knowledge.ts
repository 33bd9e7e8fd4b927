import { resolve } from "node:path";
import type { ApiClient, MethodOutput } from "../../api/methods";
import { exportStore } from "../../client/export";
import { formatInEnglish } from "../../client/text/translate";
import { createWording } from "../../client/text/wording";
import type { Note } from "../../domain/knowledge/note";
import { SPECIALISTS_FOLDER } from "../../domain/knowledge/specialist";
import type { RoutingChoices } from "../../domain/messages/routing-case";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatCount, toOneLine } from "../../lib/text";
import { readStandardInput } from "../input";
import { toIsoTime } from "../json";
import type { CliOutput } from "./tickets";

export interface KnowledgeFlags {
  since?: string;
  until?: string;
  note?: string;
  specialist?: string;
  thread?: string;
  yes?: boolean;
}

const formatItem = (lines: (string | false | undefined)[]): string =>
  lines.flatMap((line) => (line ? line.split("\n") : [])).join("\n  ");

/** An id comes first, so that the ids in one answer lead to the next. */
export async function handleRecall(
  client: ApiClient,
  words: string,
  { since, until }: KnowledgeFlags,
): Promise<CliOutput> {
  const byId = await client.call("recall", { id: words.replace(/^superagent\//, "") });
  const named = byId.triggers.length > 0 && (byId.tickets.length === 0 || words.trim().length >= 4);
  const found = named ? byId : await client.call("recall", { query: words, since, until });
  const parts = [
    ...found.tickets.map(({ id, at, status, title, digest, threads, linked }) =>
      formatItem([
        `${shortId(id)}  ${at}  ${status}  ${title}`,
        digest,
        threads && `threads: ${threads.join(", ")}`,
        linked?.[0] && `linked: ${linked.map(shortId).join(", ")}`,
      ]),
    ),
    ...found.triggers.map(({ id, at, from, thread, text, tickets = [], reason }) =>
      formatItem([
        `${id}  ${at}  ${from} in ${thread}${tickets.map((one) => ` → ${shortId(one)}`).join("")}`,
        text,
        reason,
      ]),
    ),
    ...found.replies.map(({ kind, at, text }) => formatItem([`${kind}  ${at}`, text])),
  ];
  return { json: found, text: parts.join("\n") || "Nothing was found." };
}

export async function handleMemory(client: ApiClient): Promise<CliOutput> {
  const notes = await client.call("notes", {});
  return {
    json: notes,
    text: notes.map(describeNote).join("\n") || "There are none. `superagent remember TEXT` adds one.",
  };
}

export async function handleRemember(
  client: ApiClient,
  text: string,
  { note, specialist }: KnowledgeFlags,
): Promise<CliOutput> {
  const saved = await client.call("remember", {
    text: text === "-" ? await readStandardInput() : text,
    note,
    specialist,
  });
  return { json: saved, text: `Remembered as ${saved.id}.` };
}

export async function handleForget(client: ApiClient, note: string): Promise<CliOutput> {
  const forgotten = await client.call("forget", { note });
  return { json: forgotten, text: `Forgot ${forgotten.id}: ${forgotten.text}\n\`superagent undo\` brings it back.` };
}

export function formatNoteSource({ specialist, from, trigger, ticket }: Note): string {
  const parts = [
    specialist && `for ${specialist}`,
    `from ${from}`,
    trigger && `trigger ${trigger}`,
    ticket && `ticket ${shortId(ticket)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function describeNote(note: Note): string {
  const waits = note.status === "proposed" && `proposed: \`superagent choose ${note.id} allow\` puts it in effect`;
  return formatItem([`${note.id}  ${note.text}`, formatNoteSource(note), waits]);
}

export async function handleSpecialists(client: ApiClient): Promise<CliOutput> {
  const roster = await client.call("roster", {});
  const lines = roster.specialists.map(({ name, when, model }) => `${name}${model ? ` (${model})` : ""}: ${when}`);
  return {
    json: roster,
    text:
      [...lines, ...roster.problems].join("\n") || `There are none. Each is a Markdown file in ${SPECIALISTS_FOLDER}.`,
  };
}

export async function handleFindings(client: ApiClient): Promise<CliOutput> {
  const rows = await client.call("findings", {});
  const describe = ({ at, open, kind, ticket, title, step, evidence }: (typeof rows)[number]): string =>
    formatItem([
      `${toIsoTime(at)}  ${open ? "open" : "over"}  ${createWording(formatInEnglish).finding(kind)}`,
      ticket && `${shortId(ticket)} was ${step}: ${title}`,
      ...evidence,
    ]);
  return {
    json: rows.map((row) => ({ ...row, at: toIsoTime(row.at) })),
    text: rows.map(describe).join("\n") || "The Watchdog has found nothing.",
  };
}

export function formatRoutingChoices(choices: RoutingChoices): string {
  const words = choices.map(
    ({ action, ticket, silent }) => `${silent ? "silent " : ""}${action}${ticket ? ` ${shortId(ticket)}` : ""}`,
  );
  return words.join(" and ") || "held";
}

export async function handleDrafts(client: ApiClient): Promise<CliOutput> {
  const rows = await client.call("drafts", {});
  return {
    json: rows.map((row) => ({ ...row, at: toIsoTime(row.at) })),
    text: rows.map(describeDraft).join("\n") || "There are none.",
  };
}

function describeDraft({
  id,
  status,
  tuning,
  examples,
  replayed,
  differences,
}: MethodOutput<"drafts">[number]): string {
  const what =
    tuning.kind === "advice"
      ? `Tell the Router: ${tuning.text}`
      : `Ignore what ${tuning.from} says in ${tuning.place}${tuning.startsWith && `, starting with "${tuning.startsWith}",`} unless it is addressed to us.`;
  return formatItem([
    `${id}  ${status}  ${what}`,
    `drawn from ${examples.join(", ")}`,
    `Of ${formatCount(replayed, "past trigger")}, ${differences.length} would change.`,
    ...differences.map(({ trigger, was, would, mended, confirmed, excerpt }) => {
      const mark = mended ? " (as you corrected it)" : confirmed ? " (against a confirmed decision)" : "";
      return `${trigger}: ${formatRoutingChoices(was)} → ${formatRoutingChoices(would)}${mark}: ${toOneLine(excerpt, 60)}`;
    }),
  ]);
}

export function createDraftHandler(verb: "apply" | "dismiss" | "revert") {
  return async (client: ApiClient, draft: string): Promise<CliOutput> => {
    const { id, status } = await client.call("tune", { draft, verb });
    return { json: { id, status }, text: `Draft ${id} is ${status}.` };
  };
}

export async function handleExport(client: ApiClient, path: string): Promise<CliOutput> {
  if (path.trim() === "") throw new UserError("Name a new folder for the export.");
  const folder = resolve(path);
  const { tickets, triggers } = await exportStore(client, folder);
  return {
    json: { folder, tickets, triggers },
    text: `Exported ${formatCount(tickets, "ticket")} and ${formatCount(triggers, "trigger")} to ${folder}.`,
  };
}

export async function handleErase(client: ApiClient, id: string, { thread, yes }: KnowledgeFlags): Promise<CliOutput> {
  if (Boolean(id) === (thread !== undefined))
    throw new UserError("Give either --thread, or the id of a ticket, a trigger or a note.");
  const subject = /^N\d+$/i.test(id)
    ? { note: id }
    : thread !== undefined || /^T\d+$/i.test(id)
      ? { thread: thread ?? id }
      : { ticket: id };
  const { titles, texts, heirs, offline, ...plan } = await client.call("erasure", subject);
  const what = formatItem([
    plan.thread !== undefined && `the thread ${plan.thread}`,
    plan.triggers.length > 0 && `${formatCount(plan.triggers.length, "message")}, with any replies and attachments`,
    ...plan.tickets.map(
      (id, index) => `ticket ${shortId(id)}, with its session, worktree and branch: ${titles[index]}`,
    ),
    ...texts.map((text) => `the note: ${text}`),
    plan.notes.length > texts.length && formatCount(plan.notes.length - texts.length, "forgotten note"),
    ...plan.drafts.map((id) => `the draft ${id}`),
    ...offline.map((device) => `the files on ${device}, which is offline, only when it next connects`),
    ...heirs.map((heir) => `but not ticket ${shortId(heir)}, which has started from this and keeps what it took`),
  ]);
  if (!yes)
    throw new UserError(`This would erase, for good:\n  ${what}\nNothing has been changed. Add --yes to erase.`);
  return { json: await client.call("erase", subject), text: `Erased:\n  ${what}` };
}
