import { printToStderr } from "../../client/command-line/terminal";
import { describeEvidence } from "../../client/text/transcript";
import { approvalId } from "../../domain/tickets/approval";
import { type Need, needId } from "../../domain/tickets/need";
import type { NeedRow } from "../../domain/tickets/overview";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import type { CliApiHandler } from "../command";
import { formatNoteSource } from "./knowledge";

/** What a person types in `superagent choose` to name the day's budget. */
const DAY_BUDGET = "day";
const ALL_ROWS = { limit: Number.MAX_SAFE_INTEGER };

export const handleNeeds: CliApiHandler = async ({ client }) => {
  const { rows } = await client.call("needs", ALL_ROWS);
  // Alerts are shown too, because they also hold up work while Superagent keeps retrying.
  const { alerts } = await client.call("status", {});
  for (const alert of alerts) printToStderr(alert);
  const ifEmpty = alerts.length > 0 ? "Nothing else waits for you." : "Nothing waits for you.";
  return { json: rows.map(needToJson), text: rows.map(formatNeed).join("\n\n") || ifEmpty };
};

/** `subject` is a ticket, a trigger, a note, `day`, `set-up`, or the id of a need. */
export const handleChoose: CliApiHandler = async ({ client }, subject, word) => {
  const { rows } = await client.call("needs", ALL_ROWS);
  const id = toNeedId(subject);
  const candidates = id ? rows.filter((row) => row.id === id) : await client.call("needsOf", { ticket: subject });
  const need = candidates.find(({ choices }) => choices);
  if (!need) throw new UserError(`${subject} waits for no decision. \`superagent needs\` lists what waits for you.`);
  const choice = need.choices?.find(({ id }) => id === word)?.id;
  if (!choice) throw new UserError(`"${word}" is not a choice here. The choices are:\n${formatChoiceCommands(need)}`);
  await client.call("choose", { need: need.id, choice });
  return { json: { need: need.id, choice }, text: describeChoiceEffect(need, choice) };
};

export const handleApprovals: CliApiHandler = async ({ client }) => {
  const rows = (await client.call("approvals", {})).map((approval) => ({ id: approvalId(approval), ...approval }));
  return { json: rows, text: rows.map(({ id }) => id).join("\n") || "There are no lasting approvals." };
};

export const handleRevoke: CliApiHandler = async ({ client }, approval) => {
  await client.call("revoke", { approval });
  return { json: { revoked: approval }, text: `Revoked ${approval}. This applies from each ticket's next command.` };
};

export const handleRetry: CliApiHandler = async ({ client }) => {
  await client.call("retry", {});
  const { modelProblem } = await client.call("status", {});
  if (modelProblem) throw new UserError(modelProblem);
  return { json: { retried: true }, text: "Work that waited for the model will try again." };
};

/** Lists the commands that a person can type to answer the need. */
export function formatChoiceCommands({ kind, ticket, trigger, note, choices = [], command, finding }: Need): string {
  const subject = ticket ? shortId(ticket) : (trigger ?? note ?? (kind === "setUp" ? needId.setUp : DAY_BUDGET));
  const lines = choices.map(({ id, label }) => `  superagent choose ${subject} ${id.padEnd(6)}  # ${label}`);
  if (command !== undefined) lines.unshift("", command.replace(/^/gm, "  $ "), "");
  if (finding)
    lines.push(`  superagent send --ticket ${subject} TEXT  # Tell it what to do`, `  superagent stop ${subject}`);
  return lines.join("\n");
}

function needToJson({ id, kind, ticket, trigger, note, text, command, options, choices }: NeedRow): object {
  const choiceIds = choices?.map((choice) => choice.id);
  return { id, kind, ticket: ticket ?? null, trigger, note, text, command, options, choices: choiceIds };
}

function formatNeed(need: NeedRow): string {
  const { ticket, trigger, evidence, changedFiles } = need;
  const subject = ticket ? shortId(ticket) : trigger;
  const lines = [
    `${subject ? `${subject} ` : ""}${need.kind}: ${need.text}`,
    need.proposed && `  ${formatNoteSource(need.proposed)}`,
    ...(need.found?.evidence ?? []).map((line) => `  ${line}`),
    need.message?.replace(/^/gm, "  > "),
    evidence && changedFiles && `  ${formatCount(changedFiles, "file")}, ${describeEvidence(evidence)}`,
    formatChoiceCommands(need),
  ];
  return lines.filter(Boolean).join("\n");
}

/** Returns undefined if the subject is a ticket, since a ticket can have several needs. */
function toNeedId(subject: string): string | undefined {
  if (subject === DAY_BUDGET) return needId.dayBudget;
  if (/^T\d+$/i.test(subject)) return needId.routing(subject.toUpperCase());
  if (/^N\d+$/i.test(subject)) return needId.note(subject.toUpperCase());
  return subject === needId.setUp || subject.includes(":") ? subject : undefined;
}

function describeChoiceEffect({ kind, ticket, note }: Need, choice: string): string {
  if (choice === "deny" && kind !== "setUp") return ticket ? "Denied. The Worker is told." : "Denied.";
  return note ? "Remembered." : "The work goes on.";
}
