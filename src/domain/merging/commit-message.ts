import { toOneLine } from "../../lib/text";
import { shortId, type Ticket } from "../tickets/ticket";

const MAX_SUBJECT_LENGTH = 100;
const SENTENCE_END = /(?<=[.!?])\s|(?<=[。！？])|\n/;

/**
 * The subject is also a pull request's title. If the ticket's title is only a cut-off request, the first sentence of
 * the Worker's summary is used instead, or else the first sentence of the request, whichever fits whole.
 */
export function buildCommitSubject({ id, title, request }: Ticket, summary = ""): string {
  if (!title.endsWith("…")) return title;
  const sentences = [summary, request.replace(/^\/new\s/i, "")].map((text) =>
    toOneLine(text.trim().split(SENTENCE_END, 1)[0] ?? "", Infinity).replace(/[.。:：]$/, ""),
  );
  // A single word, such as "Done", says nothing about the change.
  const fits = (text: string): boolean => text.length <= MAX_SUBJECT_LENGTH && /\s|\P{ASCII}{5}/u.test(text);
  return sentences.find(fits) ?? `Apply the changes of ticket ${shortId(id)}`;
}

/** The body holds each summary that says more than the subject does. */
export function buildCommitMessage(ticket: Ticket, summaries: (string | undefined)[]): string {
  const subject = buildCommitSubject(ticket, summaries[0]);
  const body = summaries.filter((summary) => summary && summary.trim().replace(/[.。]$/, "") !== subject);
  return [subject, ...body].join("\n\n");
}
