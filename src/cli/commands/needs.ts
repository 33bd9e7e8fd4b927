import type { ApiClient } from "../../api/methods";
import { printToStderr } from "../../client/command-line/terminal";
import { createResultWording } from "../../client/text/result";
import { describeEvidence } from "../../client/text/transcript";
import { formatInEnglish } from "../../client/text/translate";
import { createWording } from "../../client/text/wording";
import { approvalId } from "../../domain/tickets/approval";
import type { InboxItem } from "../../domain/tickets/inbox";
import { holdsUpAllWork, type Need, needId } from "../../domain/tickets/need";
import type { NeedRow } from "../../domain/tickets/overview";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatCount, toOneLine } from "../../lib/text";
import type { CliApiHandler } from "../command";
import { formatNoteSource } from "./knowledge";
import { warnIfQueueIsUnhosted } from "./merge-queue";

/** What a person types in `superagent choose` to name the day's budget. */
const DAY_BUDGET = "day";
const ALL_ROWS = { limit: Number.MAX_SAFE_INTEGER };
const NEEDS_HINT = "`superagent needs` lists what waits for you.";

export const handleNeeds: CliApiHandler = async ({ client }) => {
  const { items } = await client.call("inbox", ALL_ROWS);
  const rows = new Map((await client.call("needs", ALL_ROWS)).rows.map((row) => [row.id, row]));
  // Alerts are shown too, because they also hold up work while Superagent keeps retrying.
  const { alerts } = await client.call("status", {});
  for (const alert of alerts) printToStderr(alert);
  await warnIfQueueIsUnhosted(client);
  const ifEmpty = alerts.length > 0 ? "Nothing else waits for you." : "Nothing waits for you.";
  const listed = items.map((item) => ({ item, needs: item.needs.flatMap(({ id }) => rows.get(id) ?? []) }));
  const texts = listed.flatMap(({ item, needs: [first] }) =>
    first ? formatItem(wordForAllTickets(first, item), item) : [],
  );
  return {
    json: listed.flatMap(({ item, needs }) => needs.map((need) => needToJson(need, item))),
    text: texts.join("\n\n") || ifEmpty,
  };
};

/** `subjects` may be several, joined by commas, if they all wait for the same thing. */
export const handleChoose: CliApiHandler = async ({ client }, subjects, word) => {
  const [first = "", ...rest] = subjects.split(",");
  const findDecision = async (subject: string): Promise<NeedRow> => {
    const need = (await findNeeds(client, subject)).find(({ choices }) => choices);
    if (!need) throw new UserError(`${subject} waits for no decision. ${NEEDS_HINT}`);
    return need;
  };
  const need = await findDecision(first);
  const others = (await Promise.all(rest.map(findDecision))).map(({ id }) => id);
  const choice = need.choices?.find(({ id }) => id === word)?.id;
  if (!choice) throw new UserError(`"${word}" is not a choice here. The choices are:\n${formatChoiceCommands(need)}`);
  await client.call("choose", { need: need.id, choice, others });
  return {
    json: { need: need.id, choice, ...(others.length > 0 && { others }) },
    text: describeChoiceEffect(need, choice),
  };
};

export const handleLater: CliApiHandler<{ undo?: boolean }> = async ({ client, flags }, subject) => {
  const [need] = await findNeeds(client, subject);
  if (!need) throw new UserError(`${subject} does not wait for you. ${NEEDS_HINT}`);
  const postponed = !flags.undo;
  await client.call("postpone", { need: need.id, postponed });
  const text = postponed ? "It is behind the rest until it changes." : "It is back in its place.";
  return { json: { need: need.id, postponed }, text };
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

/** Lists the commands that a person can type to answer the need, for all of the `tickets` that wait for the same. */
export function formatChoiceCommands(need: Need, tickets = need.ticket ? [need.ticket] : []): string {
  const { kind, trigger, note, choices = [], command, finding } = need;
  const subject = tickets.map(shortId).join() || (trigger ?? note ?? (kind === "setUp" ? needId.setUp : DAY_BUDGET));
  const lines = choices
    .filter(({ id }) => id !== "ticket" || tickets.length === 1)
    .map(({ id, label }) => `  superagent choose ${subject} ${id.padEnd(6)}  # ${label}`);
  if (command !== undefined) lines.unshift("", command.replace(/^/gm, "  $ "), "");
  if (finding)
    lines.push(`  superagent send --ticket ${subject} TEXT  # Tell it what to do`, `  superagent stop ${subject}`);
  if (kind === "failure" && tickets.length > 1) lines.push(`  superagent resume ${tickets.map(shortId).join(" ")}`);
  return lines.join("\n");
}

function needToJson(need: NeedRow, { id: item, holdsUp, postponed }: InboxItem): object {
  const { id, kind, ticket = null, trigger, note, text, command, options, leftQueue } = need;
  const choices = need.choices?.map((choice) => choice.id);
  return { id, kind, ticket, trigger, note, text, command, options, choices, item, holdsUp, postponed, leftQueue };
}

/** An agent's need is stored in words that name one ticket, but the item's answer goes to all of its tickets. */
function wordForAllTickets(need: NeedRow, { needs }: InboxItem): NeedRow {
  if (need.permission?.kind !== "command" || !need.permission.agent) return need;
  const words = createWording(formatInEnglish);
  const shown = { ...need, needs };
  const choices = need.choices?.map((choice) => ({ ...choice, label: words.choice(shown, choice) }));
  return { ...need, text: words.question(shown), choices };
}

function formatItem(need: NeedRow, { needs, holdsUp, postponed }: InboxItem): string {
  const { ticket, trigger, text, evidence, review, changedFiles, leftQueue } = need;
  const tickets = needs.flatMap((member) => member.ticket ?? []);
  const isShared = tickets.length > 1;
  const subject = isShared ? `${tickets.length} tickets,` : ticket ? shortId(ticket) : trigger;
  const heldUp = holdsUpAllWork(need)
    ? "all work"
    : holdsUp > 0 && formatCount(holdsUp, trigger ? "message" : "ticket");
  const lines = [
    `${subject ? `${subject} ` : ""}${need.kind}: ${text}`,
    need.proposed && `  ${formatNoteSource(need.proposed)}`,
    ...(need.found?.evidence ?? []).map((line) => `  ${line}`),
    need.message?.replace(/^/gm, "  > "),
    evidence && changedFiles && `  ${formatCount(changedFiles, "file")}, ${describeEvidence(evidence)}`,
    review && `  ${createResultWording(formatInEnglish).verdict(review)}`,
    leftQueue && !text.includes(leftQueue) && `  Back from the merge queue: ${toOneLine(leftQueue, 300)}`,
    heldUp && `  Holds up ${heldUp}`,
    ...(isShared ? needs.map((member) => `    ${shortId(member.ticket ?? "")}  ${member.title}`) : []),
    postponed && "  Left for later",
    formatChoiceCommands(need, tickets),
  ];
  return lines.filter(Boolean).join("\n");
}

/** `subject` is a ticket, a trigger, a note, `day`, `set-up`, or the id of a need. */
async function findNeeds(client: ApiClient, subject: string): Promise<NeedRow[]> {
  const id = toNeedId(subject);
  if (id === undefined) return client.call("needsOf", { ticket: subject });
  return (await client.call("needs", ALL_ROWS)).rows.filter((row) => row.id === id);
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
