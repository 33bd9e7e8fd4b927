import { resolve } from "node:path";
import type { Client, Output } from "../api/table";
import { english } from "../api/translate";
import { wordsIn } from "../api/words";
import type { Note } from "../domain/memory";
import { Refusal } from "../domain/refusal";
import type { Choices } from "../domain/routing-case";
import { SPECIALISTS_FOLDER } from "../domain/specialist";
import { count, oneLine } from "../domain/text";
import { shortId } from "../domain/ticket";
import { exportAll } from "../host/export";
import type { Shown } from "./lists";
import { readInput } from "./input";
import { time } from "./shapes";

export interface KnowledgeOptions {
  since?: string;
  until?: string;
  note?: string;
  specialist?: string;
  thread?: string;
  yes?: boolean;
}

const indented = (lines: (string | false | undefined)[]): string =>
  lines.flatMap((line) => (line ? line.split("\n") : [])).join("\n  ");

/** An id comes first, so that the ids in one answer lead to the next. */
export async function recall(client: Client, words: string, { since, until }: KnowledgeOptions): Promise<Shown> {
  const byId = await client.call("recall", { id: words.replace(/^superagent\//, "") });
  const named = byId.triggers.length > 0 && (byId.tickets.length === 0 || words.trim().length >= 4);
  const found = named ? byId : await client.call("recall", { query: words, since, until });
  const parts = [
    ...found.tickets.map(({ id, at, status, title, digest, threads, linked }) =>
      indented([
        `${shortId(id)}  ${at}  ${status}  ${title}`,
        digest,
        threads && `threads: ${threads.join(", ")}`,
        linked?.[0] && `linked: ${linked.map(shortId).join(", ")}`,
      ]),
    ),
    ...found.triggers.map(({ id, at, from, thread, text, tickets = [], reason }) =>
      indented([
        `${id}  ${at}  ${from} in ${thread}${tickets.map((one) => ` → ${shortId(one)}`).join("")}`,
        text,
        reason,
      ]),
    ),
    ...found.replies.map(({ kind, at, text }) => indented([`${kind}  ${at}`, text])),
  ];
  return { json: found, text: parts.join("\n") || "Nothing was found." };
}

export async function memory(client: Client): Promise<Shown> {
  const notes = await client.call("notes", {});
  return {
    json: notes,
    text: notes.map(describeNote).join("\n") || "There are none. `superagent remember TEXT` adds one.",
  };
}

export async function remember(client: Client, text: string, { note, specialist }: KnowledgeOptions): Promise<Shown> {
  const saved = await client.call("remember", { text: text === "-" ? await readInput() : text, note, specialist });
  return { json: saved, text: `Remembered as ${saved.id}.` };
}

export async function forget(client: Client, note: string): Promise<Shown> {
  const forgotten = await client.call("forget", { note });
  return { json: forgotten, text: `Forgot ${forgotten.id}: ${forgotten.text}\n\`superagent undo\` brings it back.` };
}

export function sourceOf({ specialist, from, trigger, ticket }: Note): string {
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
  return indented([`${note.id}  ${note.text}`, sourceOf(note), waits]);
}

export async function specialists(client: Client): Promise<Shown> {
  const roster = await client.call("roster", {});
  const lines = roster.specialists.map(({ name, when, model }) => `${name}${model ? ` (${model})` : ""}: ${when}`);
  return {
    json: roster,
    text:
      [...lines, ...roster.problems].join("\n") || `There are none. Each is a Markdown file in ${SPECIALISTS_FOLDER}.`,
  };
}

export async function findings(client: Client): Promise<Shown> {
  const rows = await client.call("findings", {});
  const describe = ({ at, open, kind, ticket, title, step, evidence }: (typeof rows)[number]): string =>
    indented([
      `${time(at)}  ${open ? "open" : "over"}  ${wordsIn(english).finding(kind)}`,
      ticket && `${shortId(ticket)} was ${step}: ${title}`,
      ...evidence,
    ]);
  return {
    json: rows.map((row) => ({ ...row, at: time(row.at) })),
    text: rows.map(describe).join("\n") || "The Watchdog has found nothing.",
  };
}

export function spell(choices: Choices): string {
  const words = choices.map(
    ({ action, ticket, silent }) => `${silent ? "silent " : ""}${action}${ticket ? ` ${shortId(ticket)}` : ""}`,
  );
  return words.join(" and ") || "held";
}

export async function drafts(client: Client): Promise<Shown> {
  const rows = await client.call("drafts", {});
  return {
    json: rows.map((row) => ({ ...row, at: time(row.at) })),
    text: rows.map(describeDraft).join("\n") || "There are none.",
  };
}

function describeDraft({ id, status, tuning, examples, replayed, differences }: Output<"drafts">[number]): string {
  const what =
    tuning.kind === "advice"
      ? `Tell the Router: ${tuning.text}`
      : `Ignore what ${tuning.from} says in ${tuning.place}${tuning.startsWith && `, starting with "${tuning.startsWith}",`} unless it is addressed to us.`;
  return indented([
    `${id}  ${status}  ${what}`,
    `drawn from ${examples.join(", ")}`,
    `Of ${count(replayed, "past trigger")}, ${differences.length} would change.`,
    ...differences.map(({ trigger, was, would, mended, confirmed, excerpt }) => {
      const mark = mended ? " (as you corrected it)" : confirmed ? " (against a confirmed decision)" : "";
      return `${trigger}: ${spell(was)} → ${spell(would)}${mark}: ${oneLine(excerpt, 60)}`;
    }),
  ]);
}

export function tune(verb: "apply" | "dismiss" | "revert") {
  return async (client: Client, draft: string): Promise<Shown> => {
    const { id, status } = await client.call("tune", { draft, verb });
    return { json: { id, status }, text: `Draft ${id} is ${status}.` };
  };
}

export async function exportTo(client: Client, path: string): Promise<Shown> {
  if (path.trim() === "") throw new Refusal("Name a new folder for the export.");
  const folder = resolve(path);
  const { tickets, triggers } = await exportAll(client, folder);
  return {
    json: { folder, tickets, triggers },
    text: `Exported ${count(tickets, "ticket")} and ${count(triggers, "trigger")} to ${folder}.`,
  };
}

export async function erase(client: Client, id: string, { thread, yes }: KnowledgeOptions): Promise<Shown> {
  if (Boolean(id) === (thread !== undefined))
    throw new Refusal("Give either --thread, or the id of a ticket, a trigger or a note.");
  const subject = /^N\d+$/i.test(id)
    ? { note: id }
    : thread !== undefined || /^T\d+$/i.test(id)
      ? { thread: thread ?? id }
      : { ticket: id };
  const { titles, texts, heirs, offline, ...plan } = await client.call("erasure", subject);
  const what = indented([
    plan.thread !== undefined && `the thread ${plan.thread}`,
    plan.triggers.length > 0 && `${count(plan.triggers.length, "message")}, with any replies and attachments`,
    ...plan.tickets.map(
      (id, index) => `ticket ${shortId(id)}, with its session, worktree and branch: ${titles[index]}`,
    ),
    ...texts.map((text) => `the note: ${text}`),
    plan.notes.length > texts.length && count(plan.notes.length - texts.length, "forgotten note"),
    ...plan.drafts.map((id) => `the draft ${id}`),
    ...offline.map((device) => `the files on ${device}, which is offline, only when it next connects`),
    ...heirs.map((heir) => `but not ticket ${shortId(heir)}, which has started from this and keeps what it took`),
  ]);
  if (!yes) throw new Refusal(`This would erase, for good:\n  ${what}\nNothing has been changed. Add --yes to erase.`);
  return { json: await client.call("erase", subject), text: `Erased:\n  ${what}` };
}
