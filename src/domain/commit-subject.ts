import { oneLine } from "./text";
import { shortId, type Ticket } from "./ticket";

const MAX_LENGTH = 100;
const SENTENCE_END = /(?<=[.!?])\s|(?<=[。！？])|\n/;

/**
 * The first line of a ticket's commit, and its pull request's title. A title that is only the start of the request
 * gives way to the first sentence of the Worker's summary, or else of the request, whichever fits whole.
 */
export function commitSubject({ id, title, request }: Ticket, summary = ""): string {
  if (!title.endsWith("…")) return title;
  const sentences = [summary, request.replace(/^\/new\s/i, "")].map((text) =>
    oneLine(text.trim().split(SENTENCE_END, 1)[0] ?? "", Infinity).replace(/[.。:：]$/, ""),
  );
  // A single word, such as "Done", says nothing of the change.
  const fits = (sentence: string): boolean => sentence.length <= MAX_LENGTH && /\s|\P{ASCII}{5}/u.test(sentence);
  return sentences.find(fits) ?? `Apply the changes of ticket ${shortId(id)}`;
}

/** The subject, and then each summary that says more than the subject does. */
export function commitMessage(ticket: Ticket, summaries: (string | undefined)[]): string {
  const subject = commitSubject(ticket, summaries[0]);
  const body = summaries.filter((summary) => summary && summary.trim().replace(/[.。]$/, "") !== subject);
  return [subject, ...body].join("\n\n");
}
