import type { MethodOutput } from "../../api/methods";
import { formatInEnglish } from "../../client/text/translate";
import { createWording } from "../../client/text/wording";
import type { RoutingChoices } from "../../domain/messages/routing-case";
import { shortId } from "../../domain/tickets/ticket";
import { formatCount, toOneLine } from "../../lib/text";
import type { CliApiHandler } from "../command";
import { toIsoTime, withIsoTime } from "../json";
import { formatListItem } from "../output";

export const handleFindings: CliApiHandler = async ({ client }) => {
  const findings = await client.call("findings", {});
  const items = findings.map(({ at, open, kind, ticket, title, step, evidence }) => [
    `${toIsoTime(at)}  ${open ? "open" : "over"}  ${createWording(formatInEnglish).finding(kind)}`,
    ticket && `${shortId(ticket)} was ${step}: ${title}`,
    ...evidence,
  ]);
  const text = items.map(formatListItem).join("\n") || "The Watchdog has found nothing.";
  return { json: findings.map(withIsoTime), text };
};

export const handleDrafts: CliApiHandler = async ({ client }) => {
  const drafts = await client.call("drafts", {});
  return { json: drafts.map(withIsoTime), text: drafts.map(formatDraft).join("\n") || "There are no drafts." };
};

export function createDraftHandler(verb: "apply" | "dismiss" | "revert"): CliApiHandler {
  return async ({ client }, draft) => {
    const { id, status } = await client.call("tune", { draft, verb });
    return { json: { id, status }, text: `Draft ${id} is ${status}.` };
  };
}

export function formatRoutingChoices(choices: RoutingChoices): string {
  const phrases = choices.map(
    ({ action, ticket, silent }) => `${silent ? "silent " : ""}${action}${ticket ? ` ${shortId(ticket)}` : ""}`,
  );
  return phrases.join(" and ") || "held";
}

function formatDraft(draft: MethodOutput<"drafts">[number]): string {
  const { tuning, differences } = draft;
  const proposal =
    tuning.kind === "advice"
      ? `Tell the Router: ${tuning.text}`
      : `Ignore what ${tuning.from} says in ${tuning.place}${tuning.startsWith && `, starting with "${tuning.startsWith}",`} unless it is addressed to us.`;
  return formatListItem([
    `${draft.id}  ${draft.status}  ${proposal}`,
    `based on ${draft.examples.join(", ")}`,
    `Of ${formatCount(draft.replayed, "past trigger")}, ${differences.length} would change.`,
    ...differences.map(({ trigger, was, would, mended, confirmed, excerpt }) => {
      const remark = mended ? " (as you corrected it)" : confirmed ? " (against a confirmed decision)" : "";
      return `${trigger}: ${formatRoutingChoices(was)} → ${formatRoutingChoices(would)}${remark}: ${toOneLine(excerpt, 60)}`;
    }),
  ]);
}
