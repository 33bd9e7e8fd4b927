import type { JournalEvent } from "../../domain/event";
import { ERASED } from "../../domain/knowledge/erasure";
import { truncateMiddle } from "../../lib/text";
import type { View } from "../view";

/** A long text is mostly a pasted log with the sender's words before or after it, so only its ends are indexed. */
const MAX_INDEXED_CHARS = 6000;

const toIndexedText = (text = ""): string => (text === ERASED ? "" : truncateMiddle(text, MAX_INDEXED_CHARS, ""));

/** No decision reads the search index, so it is updated only for events that are on disk. */
export function updateSearchIndex(view: View, event: JournalEvent): void {
  if (event.type === "trigger.stored") view.triggerWords.put(event.envelope.id, toIndexedText(event.text));
  if (event.type !== "ticket.created" && event.type !== "ticket.committed") return;
  const { id, title, request, scope } = view.tickets.get(event.ticket);
  const results = view.results
    .newestOfTicket(id, 10)
    .flatMap(({ summary, details, files }) => [summary, details, files.map(({ path }) => path).join(" ")]);
  view.ticketWords.put(id, [title, request, scope, ...results].map(toIndexedText).join("\n"));
}
