import type { ApiClient, MethodOutput } from "../../api/methods";
import { OutputCursor } from "../../client/output-cursor";
import { listAllRows, SessionCursor } from "../../client/paging";
import { createEvidenceWording } from "../../client/text/evidence";
import { transcribeEntry } from "../../client/text/transcript";
import { formatInEnglish } from "../../client/text/translate";
import { describePublishingProblem } from "../../domain/merging/pull-request";
import { LOCAL_USER } from "../../domain/messages/trigger";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { formatDollars } from "../../lib/format";
import { toOneLine } from "../../lib/text";
import {
  cacheHitRate,
  describeTicketWait,
  evaluationToJson,
  replyToJson,
  ticketToJson,
  toIsoTime,
  triggerToJson,
} from "../json";
import { formatTable } from "../output";

/** An answer in both of its forms. */
export interface CliOutput {
  json: unknown;
  text: string;
}

/** A row's note goes on a line below it. */
function formatList<T>(
  rows: T[],
  json: (row: T) => object,
  columns: Record<string, (row: T) => string>,
  noteOf: (row: T) => string | null = () => null,
): CliOutput {
  const cells = rows.map((row) => Object.values(columns).map((cell) => toOneLine(cell(row), 100)));
  const notes = [null, ...rows.map(noteOf)].map((note) => (note ? `\n  ${toOneLine(note, 200)}` : ""));
  const lines = formatTable(Object.keys(columns), cells)
    .split("\n")
    .map((line, index) => line + (notes[index] ?? ""));
  return { json: rows.map(json), text: rows.length > 0 ? lines.join("\n") : "There are none." };
}

const words = createEvidenceWording(formatInEnglish);
const ticketCell = ({ ticket }: { ticket: string | null }): string => (ticket ? shortId(ticket) : "-");

export async function handleTriggers(client: ApiClient): Promise<CliOutput> {
  const json = (row: MethodOutput<"triggers">["rows"][number]): object => ({
    ...triggerToJson(row),
    decisions: row.decisions?.map(evaluationToJson),
  });
  return formatList(await listAllRows(client, "triggers"), json, {
    ID: ({ id }) => id,
    STATUS: ({ status }) => status,
    OUTCOME: ({ decisions = [] }) =>
      decisions.map(({ action, ticket }) => (ticket ? `${action} ${shortId(ticket)}` : action)).join(", ") || "-",
    THREAD: ({ thread }) => thread,
    TEXT: ({ text }) => text,
  });
}

export async function handleEvaluations(client: ApiClient): Promise<CliOutput> {
  const rows = (await listAllRows(client, "evaluations")).filter(({ current }) => current);
  return formatList(rows, evaluationToJson, {
    TRIGGER: ({ trigger }) => trigger,
    ACTION: ({ action }) => action,
    BY: ({ by, person = LOCAL_USER }) => (person === LOCAL_USER ? by : person),
    TICKET: ticketCell,
    REASON: ({ reason }) => reason,
  });
}

export async function handleTickets(client: ApiClient): Promise<CliOutput> {
  const rows = (await listAllRows(client, "tickets")).filter(({ erased }) => !erased);
  const columns: Record<string, (ticket: Ticket) => string> = {
    ID: ({ id }) => shortId(id),
    STATUS: (ticket) => (ticket.status === "running" && ticket.reason ? "waiting" : ticket.status),
    ...(rows.some(({ requester }) => requester !== LOCAL_USER) && { REQUESTER: ({ requester }) => requester }),
    ...(rows.some(({ device }) => device) && { DEVICE: ({ device }) => device ?? "-" }),
    EVIDENCE: ({ evidence, changedFiles }) =>
      evidence && changedFiles > 0 ? [words.label(evidence), ...words.warnings(evidence)].join(". ") : "-",
    BRANCH: ({ branch, closure, publishing }) =>
      (closure?.by && closure.by !== LOCAL_USER ? `${closure.how} by ${closure.by}` : closure?.how) ??
      (publishing?.problem && describePublishingProblem(publishing)) ??
      branch ??
      "-",
    COST: ({ spend }) => (spend.costUsd > 0 ? formatDollars(spend.costUsd) : "-"),
    CACHED: ({ spend }) => (spend.inputTokens > 0 ? `${Math.round(cacheHitRate(spend) * 100)}%` : "-"),
    TITLE: ({ title }) => title,
  };
  return formatList(rows, ticketToJson, columns, describeTicketWait);
}

export async function handleReplies(client: ApiClient): Promise<CliOutput> {
  return formatList(await listAllRows(client, "replies"), replyToJson, {
    TICKET: ticketCell,
    KIND: ({ kind }) => kind,
    THREAD: ({ thread }) => thread,
    TEXT: ({ text }) => text,
  });
}

export async function handleSession(client: ApiClient, name: string): Promise<CliOutput> {
  const [ticket = "", subAgent] = name.replace(/^worker-/, "").split("-");
  const entries = await new SessionCursor(client, ticket, 0, subAgent).next();
  const running = await new OutputCursor(client, ticket).next();
  const lines = [...entries.flatMap(transcribeEntry), ...running].map(({ text }) => text);
  return {
    json: entries.map((entry) => ({ ...entry, at: toIsoTime(entry.at) })),
    text: lines.join("\n") || "This session has no entries.",
  };
}
