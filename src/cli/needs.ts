import type { Client } from "../api/table";
import { describeEvidence } from "../api/transcript";
import { approvalId } from "../domain/approval";
import { type Need, needId } from "../domain/need";
import type { NeedRow } from "../domain/overview";
import { Refusal } from "../domain/refusal";
import { count } from "../domain/text";
import { shortId } from "../domain/ticket";
import { remark } from "../host/terminal";
import { sourceOf } from "./knowledge";
import type { Shown } from "./lists";

const DAY = "day";
const ALL = { limit: Number.MAX_SAFE_INTEGER };

/** What a person can type to settle it. */
export function howToChoose({ kind, ticket, trigger, note, choices = [], command, finding }: Need): string {
  const subject = ticket ? shortId(ticket) : (trigger ?? note ?? (kind === "setUp" ? needId.setUp : DAY));
  const lines = choices.map(({ id, label }) => `  superagent choose ${subject} ${id.padEnd(6)}  # ${label}`);
  if (finding)
    lines.push(`  superagent send --ticket ${subject} TEXT  # Tell it what to do`, `  superagent stop ${subject}`);
  return [...(command === undefined ? [] : ["", command.replace(/^/gm, "  $ "), ""]), ...lines].join("\n");
}

export async function needs(client: Client): Promise<Shown> {
  const { rows } = await client.call("needs", ALL);
  // These troubles hold up work too, though Superagent keeps trying to get past them.
  const { alerts } = await client.call("status", {});
  for (const alert of alerts) remark(alert);
  const describe = (need: NeedRow): string =>
    [
      `${need.ticket ? `${shortId(need.ticket)} ` : need.trigger ? `${need.trigger} ` : ""}${need.kind}: ${need.text}`,
      need.proposed && `  ${sourceOf(need.proposed)}`,
      ...(need.found?.evidence ?? []).map((line) => `  ${line}`),
      need.message?.replace(/^/gm, "  > "),
      need.evidence && need.changedFiles && `  ${count(need.changedFiles, "file")}, ${describeEvidence(need.evidence)}`,
      howToChoose(need),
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
export async function choose(client: Client, subject: string, word: string): Promise<Shown> {
  const waiting = (await client.call("needs", ALL)).rows.filter(({ choices }) => choices);
  const named = /^T\d+$/i.test(subject) ? needId.routing : /^N\d+$/i.test(subject) ? needId.note : undefined;
  const id = subject === DAY ? needId.dayBudget : (named?.(subject.toUpperCase()) ?? subject);
  const isNeed = subject === DAY || subject === needId.setUp || id.includes(":");
  const candidates = isNeed
    ? waiting.filter((one) => one.id === id)
    : await client.call("needsOf", { ticket: subject });
  const found = candidates.find(({ choices }) => choices);
  if (!found) throw new Refusal(`${subject} waits for no decision. \`superagent needs\` lists what does.`);
  const choice = found.choices?.find(({ id }) => id === word)?.id;
  if (!choice) throw new Refusal(`"${word}" is not a choice here. The choices are:\n${howToChoose(found)}`);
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

export async function approvals(client: Client): Promise<Shown> {
  const rows = (await client.call("approvals", {})).map((approval) => ({ id: approvalId(approval), ...approval }));
  return { json: rows, text: rows.map(({ id }) => id).join("\n") || "There are none." };
}

export async function revoke(client: Client, approval: string): Promise<Shown> {
  await client.call("revoke", { approval });
  return { json: { revoked: approval }, text: `Revoked ${approval}, from each ticket's next command on.` };
}
