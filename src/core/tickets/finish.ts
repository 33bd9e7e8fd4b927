import type { JournalEvent } from "../../domain/event";
import { getReplyAddress, isSenderAllowed, mayPublish } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import type { FinishedWork } from "../../domain/sessions/proposal";
import { needId } from "../../domain/tickets/need";
import type { Ticket } from "../../domain/tickets/ticket";
import { moveTicket, notifyAskers, updatePublishing } from "../../domain/tickets/ticket-events";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { isBasedOnTicket, withDiscardedBase } from "../../domain/verification/discarded-base";
import { type FullEvidence, withoutCheckOutput } from "../../domain/verification/evidence";
import { findSensitiveChanges } from "../../domain/verification/sensitive-files";
import { joinParagraphs, toCodeBlock } from "../../lib/text";
import type { View } from "../../store/view";

/** Returns the events for a Worker that has finished: its result, the need to review it, and the reply. */
export function finishTicket(view: View, ticket: Ticket, work: FinishedWork): JournalEvent[] {
  const { id, base } = ticket;
  const { details, files } = work;
  const result = work.result && { ...work.result, evidence: addWarnings(view, ticket, work.result.evidence, files) };
  const committed: JournalEvent[] =
    result && base ? [{ type: "ticket.committed", ticket: id, ...result, details, base, files }] : [];
  const report = ticket.silent ? reportInvestigation : reportResult;
  return [...committed, ...report(view, ticket, { ...work, result })];
}

/** Adds what the checks cannot show: the sensitive files that a result changes, and a base that has been discarded. */
function addWarnings(view: View, ticket: Ticket, checked: FullEvidence, files: ChangedFile[]): FullEvidence {
  const evidence = { ...checked, ...findSensitiveChanges(files) };
  const earlier = view.tickets.find(ticket.after ?? "");
  const isBaseDiscarded = earlier?.closure?.how === "discarded" && isBasedOnTicket(ticket, ticket.base, earlier);
  return isBaseDiscarded ? withDiscardedBase(evidence, earlier.id) : evidence;
}

function reportResult(view: View, ticket: Ticket, work: FinishedWork): JournalEvent[] {
  const { summary, details, files, changed, result } = work;
  const phrases = choosePhrases(ticket.request);
  const hasFiles = files.length > 0;
  // A result with no files shows no evidence, so its text must say what was left out.
  const leftOut = hasFiles ? undefined : result?.evidence.leftOut;
  const text = leftOut
    ? joinParagraphs(summary, phrases.remarks(leftOut.count).leftOut, toCodeBlock(leftOut.names.join("\n")))
    : (summary ?? (changed || details ? phrases.done : undefined));
  const evidence = (hasFiles && (result ? withoutCheckOutput(result.evidence) : ticket.evidence)) || undefined;
  const headline =
    text ?? (hasFiles ? ((result ?? view.results.latest(ticket.id))?.summary ?? ticket.title) : undefined);
  const recipients = [...ticket.askers];
  // The readers of the pull request are told of each change, whoever asked for it.
  const pull = ticket.publishing?.pull;
  if (changed && pull && !recipients.some(({ thread }) => thread === pull.thread))
    recipients.push({ channel: pull.channel, thread: pull.thread });
  return [
    ...moveTicket(ticket, "finish"),
    ...(headline === undefined ? [] : [raiseReviewNeed(ticket, headline)]),
    ...(text ? notifyAskers(ticket, { kind: "result", text, details, files, evidence }, recipients) : []),
  ];
}

/** An investigation replies at most once, and only if it has a proven fix. A stranger is told no details. */
function reportInvestigation(view: View, ticket: Ticket, work: FinishedWork): JournalEvent[] {
  const { summary, details, files, result } = work;
  if (!result?.evidence.proven || ticket.threads.length > 0) return moveTicket(ticket, "finish", summary);
  const origin = view.triggers.get(ticket.trigger);
  const phrases = choosePhrases(ticket.request);
  const evidence = withoutCheckOutput(result.evidence);
  const reply = isSenderAllowed(origin)
    ? { text: joinParagraphs(phrases.investigated, summary), details, files, evidence }
    : { text: `${phrases.investigated} ${phrases.fixFound}` };
  return [
    ...moveTicket(ticket, "finish"),
    raiseReviewNeed(ticket, summary ?? ticket.title),
    { type: "ticket.addressed", ticket: ticket.id, thread: origin.thread, askers: [] },
    ...(isSenderAllowed(origin) && mayPublish(origin) ? [updatePublishing(ticket, {})] : []),
    ...notifyAskers(ticket, { kind: "result", ...reply }, [getReplyAddress(origin)]),
  ];
}

function raiseReviewNeed({ id }: Ticket, text: string): JournalEvent {
  return { type: "need.raised", need: { id: needId.review(id), kind: "review", ticket: id, text } };
}
