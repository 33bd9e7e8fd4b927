import type { ApiClient } from "../../api/methods";
import { printToStderr } from "../../client/command-line/terminal";
import { describeEvidence } from "../../client/text/transcript";
import { approvalId } from "../../domain/tickets/approval";
import { type Need, needId } from "../../domain/tickets/need";
import type { NeedRow } from "../../domain/tickets/overview";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import { formatNoteSource } from "./knowledge";
import type { CliOutput } from "./tickets";

const DAY = "day";
const ALL = { limit: Number.MAX_SAFE_INTEGER };

/** What a person can type to settle it. */
export function formatChoiceCommands({ kind, ticket, trigger, note, choices = [], command, finding }: Need): string {
  const subject = ticket ? shortId(ticket) : (trigger ?? note ?? (kind === "setUp" ? needId.setUp : DAY));
  const lines = choices.map(({ id, label }) => `  superagent choose ${subject} ${id.padEnd(6)}  # ${label}`);
  if (finding)
    lines.push(`  superagent send --ticket ${subject} TEXT  # Tell it what to do`, `  superagent stop ${subject}`);
  return [...(command === undefined ? [] : ["", command.replace(/^/gm, "  $ "), ""]), ...lines].join("\n");
}

export async function handleNeeds(client: ApiClient): Promise<CliOutput> {
  const { rows } = await client.call("needs", ALL);
  // These troubles hold up work too, though Superagent keeps trying to get past them.
  const { alerts } = await client.call("status", {});
  for (const alert of alerts) printToStderr(alert);
  const describe = (need: NeedRow): string =>
    [
      `${need.ticket ? `${shortId(need.ticket)} ` : need.trigger ? `${need.trigger} ` : ""}${need.kind}: ${need.text}`,
      need.proposed && `  ${formatNoteSource(need.proposed)}`,
      ...(need.found?.evidence ?? []).map((line) => `  ${line}`),
      need.message?.replace(/^/gm, "  > "),
      need.evidence &&
        need.changedFiles &&
        `  ${formatCount(need.changedFiles, "file")}, ${describeEvidence(need.evidence)}`,
      formatChoiceCommands(need),
    ]
      .filter(Boolean)
      .join("\n");
  return {
    json: rows.map(({ id, kind, ticket = null, trigger, note, text, command, options, choices }) => ({
      id,
      kind,
      ticket,
      trigger,
      note,
      text,
      command,
      options,
      choices: choices?.map((choice) => choice.id),
    })),
    text:
      rows.map(describe).join("\n\n") || (alerts.length > 0 ? "Nothing else waits for you." : "Nothing waits for you."),
  };
}

/** `subject` is a ticket, a trigger, a note, `day`, `set-up`, or the id of a need. */
export async function handleChoose(client: ApiClient, subject: string, word: string): Promise<CliOutput> {
  const waiting = (await client.call("needs", ALL)).rows.filter(({ choices }) => choices);
  const named = /^T\d+$/i.test(subject) ? needId.routing : /^N\d+$/i.test(subject) ? needId.note : undefined;
  const id = subject === DAY ? needId.dayBudget : (named?.(subject.toUpperCase()) ?? subject);
  const isNeed = subject === DAY || subject === needId.setUp || id.includes(":");
  const candidates = isNeed
    ? waiting.filter((one) => one.id === id)
    : await client.call("needsOf", { ticket: subject });
  const found = candidates.find(({ choices }) => choices);
  if (!found) throw new UserError(`${subject} waits for no decision. \`superagent needs\` lists what does.`);
  const choice = found.choices?.find(({ id }) => id === word)?.id;
  if (!choice) throw new UserError(`"${word}" is not a choice here. The choices are:\n${formatChoiceCommands(found)}`);
  const need = found.id;
  await client.call("choose", { need, choice });
  return {
    json: { need, choice },
    text:
      choice === "deny" && found.kind !== "setUp"
        ? `Denied.${found.ticket ? " The Worker is told." : ""}`
        : found.note
          ? "Remembered."
          : "The work goes on.",
  };
}

export async function handleApprovals(client: ApiClient): Promise<CliOutput> {
  const rows = (await client.call("approvals", {})).map((approval) => ({ id: approvalId(approval), ...approval }));
  return { json: rows, text: rows.map(({ id }) => id).join("\n") || "There are none." };
}

export async function handleRevoke(client: ApiClient, approval: string): Promise<CliOutput> {
  await client.call("revoke", { approval });
  return { json: { revoked: approval }, text: `Revoked ${approval}, from each ticket's next command on.` };
}
