import { listAll, SessionCursor } from "../api/follow";
import type { Client, Output } from "../api/table";
import { OutputCursor } from "../api/follow-output";
import { evidenceWords } from "../api/evidence-words";
import { transcribe } from "../api/transcript";
import { english } from "../api/translate";
import { dollars } from "../domain/amounts";
import { describeProblem } from "../domain/forge";
import { oneLine } from "../domain/text";
import { shortId, type Ticket } from "../domain/ticket";
import { USER } from "../domain/trigger";
import { cacheHitRate, evaluationJson, replyJson, ticketJson, time, triggerJson, waitsFor } from "./shapes";
import { table } from "./output";

/** An answer in both of its forms. */
export interface Shown {
  json: unknown;
  text: string;
}

/** A row's note goes on a line below it. */
function list<T>(
  rows: T[],
  json: (row: T) => object,
  columns: Record<string, (row: T) => string>,
  noteOf: (row: T) => string | null = () => null,
): Shown {
  const cells = rows.map((row) => Object.values(columns).map((cell) => oneLine(cell(row), 100)));
  const notes = [null, ...rows.map(noteOf)].map((note) => (note ? `\n  ${oneLine(note, 200)}` : ""));
  const lines = table(Object.keys(columns), cells)
    .split("\n")
    .map((line, index) => line + (notes[index] ?? ""));
  return { json: rows.map(json), text: rows.length > 0 ? lines.join("\n") : "There are none." };
}

const words = evidenceWords(english);
const ticketCell = ({ ticket }: { ticket: string | null }): string => (ticket ? shortId(ticket) : "-");

export async function triggers(client: Client): Promise<Shown> {
  const json = (row: Output<"triggers">["rows"][number]): object => ({
    ...triggerJson(row),
    decisions: row.decisions?.map(evaluationJson),
  });
  return list(await listAll(client, "triggers"), json, {
    ID: ({ id }) => id,
    STATUS: ({ status }) => status,
    OUTCOME: ({ decisions = [] }) =>
      decisions.map(({ action, ticket }) => (ticket ? `${action} ${shortId(ticket)}` : action)).join(", ") || "-",
    THREAD: ({ thread }) => thread,
    TEXT: ({ text }) => text,
  });
}

export async function evaluations(client: Client): Promise<Shown> {
  const rows = (await listAll(client, "evaluations")).filter(({ current }) => current);
  return list(rows, evaluationJson, {
    TRIGGER: ({ trigger }) => trigger,
    ACTION: ({ action }) => action,
    BY: ({ by, person = USER }) => (person === USER ? by : person),
    TICKET: ticketCell,
    REASON: ({ reason }) => reason,
  });
}

export async function tickets(client: Client): Promise<Shown> {
  const rows = (await listAll(client, "tickets")).filter(({ erased }) => !erased);
  const columns: Record<string, (ticket: Ticket) => string> = {
    ID: ({ id }) => shortId(id),
    STATUS: (ticket) => (ticket.status === "running" && ticket.reason ? "waiting" : ticket.status),
    ...(rows.some(({ requester }) => requester !== USER) && { REQUESTER: ({ requester }) => requester }),
    ...(rows.some(({ device }) => device) && { DEVICE: ({ device }) => device ?? "-" }),
    EVIDENCE: ({ evidence, changedFiles }) =>
      evidence && changedFiles > 0 ? [words.label(evidence), ...words.warnings(evidence)].join(". ") : "-",
    BRANCH: ({ branch, closure, publishing }) =>
      (closure?.by && closure.by !== USER ? `${closure.how} by ${closure.by}` : closure?.how) ??
      (publishing?.problem && describeProblem(publishing)) ??
      branch ??
      "-",
    COST: ({ spend }) => (spend.costUsd > 0 ? dollars(spend.costUsd) : "-"),
    CACHED: ({ spend }) => (spend.inputTokens > 0 ? `${Math.round(cacheHitRate(spend) * 100)}%` : "-"),
    TITLE: ({ title }) => title,
  };
  return list(rows, ticketJson, columns, waitsFor);
}

export async function replies(client: Client): Promise<Shown> {
  return list(await listAll(client, "replies"), replyJson, {
    TICKET: ticketCell,
    KIND: ({ kind }) => kind,
    THREAD: ({ thread }) => thread,
    TEXT: ({ text }) => text,
  });
}

export async function session(client: Client, name: string): Promise<Shown> {
  const [ticket = "", subAgent] = name.replace(/^worker-/, "").split("-");
  const entries = await new SessionCursor(client, ticket, 0, subAgent).next();
  const running = await new OutputCursor(client, ticket).next();
  const lines = [...entries.flatMap(transcribe), ...running].map(({ text }) => text);
  return {
    json: entries.map((entry) => ({ ...entry, at: time(entry.at) })),
    text: lines.join("\n") || "This session has no entries.",
  };
}
