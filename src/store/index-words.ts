import { ERASED } from "../domain/erasure";
import type { Event } from "../domain/event";
import { bothEnds } from "../domain/text";
import type { View } from "./view";

/** A long text is mostly a pasted log, with its sender's words before or after. */
const INDEXED_LENGTH = 6000;

const searchable = (text = ""): string => (text === ERASED ? "" : bothEnds(text, INDEXED_LENGTH, ""));

/** No decision reads the word indexes, so they follow only what is on disk and are spared each rehearsal. */
export function indexWords(view: View, event: Event): void {
  if (event.type === "trigger.stored") view.triggerWords.put(event.envelope.id, searchable(event.text));
  if (event.type !== "ticket.created" && event.type !== "ticket.committed") return;
  const { id, title, request, scope } = view.tickets.get(event.ticket);
  const results = view.results
    .newestOfTicket(id, 10)
    .flatMap(({ summary, details, files }) => [summary, details, files.map(({ path }) => path).join(" ")]);
  view.ticketWords.put(id, [title, request, scope, ...results].map(searchable).join("\n"));
}
