import type { JournalEvent } from "../../domain/event";
import { getReplyAddress, isSenderAllowed, mayPublish } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import type { FinishedWork } from "../../domain/sessions/proposal";
import { needId } from "../../domain/tickets/need";
import type { Ticket } from "../../domain/tickets/ticket";
import { moveTicket, notifyAskers, updatePublishing } from "../../domain/tickets/ticket-events";
import { withoutCheckOutput } from "../../domain/verification/evidence";
import { joinParagraphs, toCodeBlock } from "../../lib/text";
import type { View } from "../../store/view";

/** What follows when a Worker has finished. */
export function finishTicket(view: View, ticket: Ticket, finished: FinishedWork): JournalEvent[] {
  const { id, base } = ticket;
  const { details, files, result } = finished;
  const committed: JournalEvent[] =
    result && base ? [{ type: "ticket.committed", ticket: id, ...result, details, base, files }] : [];
  return [...committed, ...(ticket.silent ? reportInvestigation : reportResult)(view, ticket, finished)];
}

function reportResult(
  view: View,
  ticket: Ticket,
  { summary, details, files, changed, result }: FinishedWork,
): JournalEvent[] {
  const phrases = choosePhrases(ticket.request);
  // A result with no files shows no evidence, so its text must say what was left out.
  const leftOut = files.length === 0 ? result?.evidence.leftOut : undefined;
  const text = leftOut
    ? joinParagraphs(summary, phrases.remarks(leftOut.count).leftOut, toCodeBlock(leftOut.names.join("\n")))
    : (summary ?? (changed || details ? phrases.done : undefined));
  const evidence = (files.length > 0 && (result ? withoutCheckOutput(result.evidence) : ticket.evidence)) || undefined;
  const headline =
    text ?? (files.length > 0 ? ((result ?? view.results.latest(ticket.id))?.summary ?? ticket.title) : undefined);
  // Whoever asked for the change, the pull request's readers learn what it was.
  const pull = changed ? ticket.publishing?.pull : undefined;
  const readers = pull && !ticket.askers.some(({ thread }) => thread === pull.thread) ? [pull] : [];
  const to = [...ticket.askers, ...readers.map(({ channel, thread }) => ({ channel, thread }))];
  return [
    ...moveTicket(ticket, "finish"),
    ...(headline === undefined ? [] : [raiseReviewNeed(ticket, headline)]),
    ...(text ? notifyAskers(ticket, { kind: "result", text, details, files, evidence }, to) : []),
  ];
}

/** An investigation speaks once, and only of a proven fix. */
function reportInvestigation(
  view: View,
  ticket: Ticket,
  { summary, details, files, result }: FinishedWork,
): JournalEvent[] {
  if (!result?.evidence.proven || ticket.threads.length > 0) return moveTicket(ticket, "finish", summary);
  const origin = view.triggers.get(ticket.trigger);
  const phrases = choosePhrases(ticket.request);
  const said = isSenderAllowed(origin)
    ? {
        text: joinParagraphs(phrases.investigated, summary),
        details,
        files,
        evidence: withoutCheckOutput(result.evidence),
      }
    : { text: `${phrases.investigated} ${phrases.fixFound}` };
  return [
    ...moveTicket(ticket, "finish"),
    raiseReviewNeed(ticket, summary ?? ticket.title),
    { type: "ticket.addressed", ticket: ticket.id, thread: origin.thread, askers: [] },
    ...(isSenderAllowed(origin) && mayPublish(origin) ? [updatePublishing(ticket, {})] : []),
    ...notifyAskers(ticket, { kind: "result", ...said }, [getReplyAddress(origin)]),
  ];
}

function raiseReviewNeed({ id }: Ticket, text: string): JournalEvent {
  return { type: "need.raised", need: { id: needId.review(id), kind: "review", ticket: id, text } };
}
