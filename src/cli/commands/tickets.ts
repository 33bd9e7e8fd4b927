import { OutputCursor } from "../../client/output-cursor";
import { listAllRows, SessionCursor } from "../../client/paging";
import { createEvidenceWording } from "../../client/text/evidence";
import { transcribeEntry } from "../../client/text/transcript";
import { formatInEnglish } from "../../client/text/translate";
import { describePublishingProblem } from "../../domain/merging/pull-request";
import { LOCAL_USER } from "../../domain/messages/trigger";
import { OWN_WORKER } from "../../domain/tickets/agent-choice";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { getErrorMessage } from "../../lib/errors";
import { formatCost } from "../../lib/format";
import type { CliApiHandler } from "../command";
import { describeTicketWait, getCacheHitRate, ticketToJson, withIsoTime } from "../json";
import { type CliOutput, toTableOutput } from "../output";

export const handleTickets: CliApiHandler = async ({ client }) => {
  const tickets = (await listAllRows(client, "tickets")).filter(({ erased }) => !erased);
  const wording = createEvidenceWording(formatInEnglish);
  const columns: Record<string, (ticket: Ticket) => string> = {
    ID: ({ id }) => shortId(id),
    STATUS: ({ status, reason }) => (status === "running" && reason ? "waiting" : status),
    ...(tickets.some(({ requester }) => requester !== LOCAL_USER) && { REQUESTER: ({ requester }) => requester }),
    ...(tickets.some(({ device }) => device) && { DEVICE: ({ device }) => device ?? "-" }),
    ...(tickets.some(({ agent }) => agent) && { AGENT: ({ agent }) => agent ?? OWN_WORKER }),
    EVIDENCE: ({ evidence, changedFiles }) =>
      evidence && changedFiles > 0 ? [wording.label(evidence), ...wording.warnings(evidence)].join(". ") : "-",
    BRANCH: formatBranchCell,
    COST: ({ spend }) => (spend.costUsd > 0 ? formatCost(spend) : "-"),
    CACHED: ({ spend }) => (spend.inputTokens > 0 ? `${Math.round(getCacheHitRate(spend) * 100)}%` : "-"),
    TITLE: ({ title }) => title,
  };
  return toTableOutput(tickets, ticketToJson, columns, describeTicketWait);
};

export const handleSession: CliApiHandler = async ({ client }, sessionId) => {
  const [ticket = "", subAgent] = sessionId.replace(/^worker-/, "").split("-");
  const entries = await new SessionCursor(client, ticket, 0, subAgent).next();
  const runningOutput = await new OutputCursor(client, ticket).next();
  const lines = [...entries.flatMap(transcribeEntry), ...runningOutput].map(({ text }) => text);
  return { json: entries.map(withIsoTime), text: lines.join("\n") || "This session has no entries." };
};

export const handleStop: CliApiHandler = ({ client }, ids) =>
  actOnEach(ids, (ticket) => client.call("stop", { ticket }));

export const handleResume: CliApiHandler<{ model?: string; agent?: string }> = ({ client, flags }, ids) =>
  actOnEach(ids, (ticket) => client.call("resume", { ticket, model: flags.model, agent: flags.agent }));

export const handleFront: CliApiHandler = ({ client }, ticket) =>
  client.call("prioritise", { ticket }).then(toStatusOutput);

/** With several ids, acts on all of them at once, and reports each failure beside the others' outcomes. */
async function actOnEach(words: string, act: (ticket: string) => Promise<Ticket>): Promise<CliOutput> {
  const ids = words.split(" ");
  if (ids.length === 1) return toStatusOutput(await act(words));
  const outcomes = await Promise.allSettled([...new Set(ids)].map(act));
  const done = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? toStatusOutput(outcome.value) : []));
  return {
    json: done.map(({ json }) => json),
    text: done.map(({ text }) => text).join("\n") || "No ticket has changed.",
    problems: outcomes.flatMap((outcome) => (outcome.status === "rejected" ? getErrorMessage(outcome.reason) : [])),
  };
}

function toStatusOutput(ticket: Ticket): CliOutput {
  return { json: ticketToJson(ticket), text: `Ticket ${shortId(ticket.id)} is ${ticket.status}.` };
}

function formatBranchCell({ branch, closure, publishing }: Ticket): string {
  if (closure) return closure.by && closure.by !== LOCAL_USER ? `${closure.how} by ${closure.by}` : closure.how;
  return publishing?.problem ? describePublishingProblem(publishing) : (branch ?? "-");
}
