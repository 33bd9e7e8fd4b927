import type { Finish } from "../../domain/desk";
import type { Event } from "../../domain/event";
import { withoutOutput } from "../../domain/evidence";
import { needId } from "../../domain/need";
import { phrasesFor } from "../../domain/phrases";
import { paragraphs } from "../../domain/report";
import { fenced } from "../../domain/text";
import type { Ticket } from "../../domain/ticket";
import { move, published, tell } from "../../domain/ticket-events";
import { addressOf, isAllowed, mayPublish } from "../../domain/trigger";
import type { View } from "../../store/view";

/** What follows when a Worker has finished. */
export function finish(view: View, ticket: Ticket, finished: Finish): Event[] {
  const { id, base } = ticket;
  const { details, files, result } = finished;
  const committed: Event[] =
    result && base ? [{ type: "ticket.committed", ticket: id, ...result, details, base, files }] : [];
  return [...committed, ...(ticket.silent ? conclude : deliver)(view, ticket, finished)];
}

function deliver(view: View, ticket: Ticket, { summary, details, files, changed, result }: Finish): Event[] {
  const phrases = phrasesFor(ticket.request);
  // A result with no files shows no evidence, so its text must say what was left out.
  const leftOut = files.length === 0 ? result?.evidence.leftOut : undefined;
  const text = leftOut
    ? paragraphs(summary, phrases.remarks(leftOut.count).leftOut, fenced(leftOut.names.join("\n")))
    : (summary ?? (changed || details ? phrases.done : undefined));
  const evidence = (files.length > 0 && (result ? withoutOutput(result.evidence) : ticket.evidence)) || undefined;
  const headline =
    text ?? (files.length > 0 ? ((result ?? view.results.latest(ticket.id))?.summary ?? ticket.title) : undefined);
  // Whoever asked for the change, the pull request's readers learn what it was.
  const pull = changed ? ticket.publishing?.pull : undefined;
  const readers = pull && !ticket.askers.some(({ thread }) => thread === pull.thread) ? [pull] : [];
  const to = [...ticket.askers, ...readers.map(({ channel, thread }) => ({ channel, thread }))];
  return [
    ...move(ticket, "finish"),
    ...(headline === undefined ? [] : [review(ticket, headline)]),
    ...(text ? tell(ticket, { kind: "result", text, details, files, evidence }, to) : []),
  ];
}

/** An investigation speaks once, and only of a proven fix. */
function conclude(view: View, ticket: Ticket, { summary, details, files, result }: Finish): Event[] {
  if (!result?.evidence.proven || ticket.threads.length > 0) return move(ticket, "finish", summary);
  const origin = view.triggers.get(ticket.trigger);
  const phrases = phrasesFor(ticket.request);
  const said = isAllowed(origin)
    ? { text: paragraphs(phrases.investigated, summary), details, files, evidence: withoutOutput(result.evidence) }
    : { text: `${phrases.investigated} ${phrases.fixFound}` };
  return [
    ...move(ticket, "finish"),
    review(ticket, summary ?? ticket.title),
    { type: "ticket.addressed", ticket: ticket.id, thread: origin.thread, askers: [] },
    ...(isAllowed(origin) && mayPublish(origin) ? [published(ticket, {})] : []),
    ...tell(ticket, { kind: "result", ...said }, [addressOf(origin)]),
  ];
}

function review({ id }: Ticket, text: string): Event {
  return { type: "need.raised", need: { id: needId.review(id), kind: "review", ticket: id, text } };
}
