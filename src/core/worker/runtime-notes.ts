import type { RememberedNote } from "../../domain/knowledge/note";
import type { EntryOf, SessionEntry } from "../../domain/sessions/entry";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import type { Ticket } from "../../domain/tickets/ticket";

// How the model is told what people have said and done.

export function renderInboxMessage({ trigger, from, text, scope }: EntryOf<"message">): string {
  return scope === undefined
    ? `Message from ${from} (trigger ${trigger}):\n\n${text}`
    : `Request from ${from} (trigger ${trigger}):\n\n${text}\n\nThe scope of your ticket: ${scope}`;
}

export function describeRebase({ backTo, absorb }: RebaseRequest, conflicts: string[]): string {
  if (backTo)
    return "A person has put your files back to an earlier result. What you did after it is gone, and is not wanted.";
  const updated = absorb
    ? "Your files now hold the commits that people have pushed to your pull request. Keep what they did."
    : "Your files now hold the project's newest changes, and any edits that a person made by hand.";
  return conflicts.length === 0
    ? updated
    : `${updated} They conflict with yours in ${conflicts.join(", ")}. Between the markers, yours come first. A file with no markers was deleted or renamed on one side, or is binary. Resolve each so that both sides keep their purpose, change nothing else, and finish.`;
}

/** What has happened to the ticket that the model does not know of. */
export function buildTicketNotes(ticket: Ticket, known: { heard: Set<string>; model: string | null }): SessionEntry[] {
  const notes = ticket.withdrawn
    .filter((trigger) => known.heard.has(trigger))
    .map((withdrawn): SessionEntry => ({
      kind: "note",
      withdrawn,
      text: `A person has taken message ${withdrawn} away from this ticket. Undo what you did only for it.`,
    }));
  if (ticket.model === null || ticket.model === known.model) return notes;
  const text =
    "A person has asked you to take over from another model. Check the work so far against the request, redo what falls short, and finish.";
  return [...notes, { kind: "note", model: ticket.model, text }];
}

export function renderMemoryChange({ notes, forgotten }: EntryOf<"memory">): string {
  const heading = "From the team's memory, which people have approved. Follow it unless the request says otherwise:";
  return [
    ...(notes.length > 0 ? [heading, ...notes.map(({ id, text }) => `${id}: ${text}`)] : []),
    ...(forgotten.length > 0 ? [`These notes no longer hold: ${forgotten.join(", ")}.`] : []),
  ].join("\n");
}

/** Only the difference, and at the end of the session, so that what the provider has cached still stands. */
export function buildMemoryChange(known: Map<string, string>, memory: RememberedNote[]): SessionEntry[] {
  const notes = memory.filter(({ id, text }) => known.get(id) !== text);
  const forgotten = [...known.keys()].filter((id) => !memory.some((note) => note.id === id));
  return notes.length + forgotten.length > 0 ? [{ kind: "memory", notes, forgotten }] : [];
}

export function buildNudgeNote({ nudge }: Ticket, lastFinding: number): SessionEntry[] {
  return nudge && nudge.finding > lastFinding ? [{ kind: "note", ...nudge }] : [];
}
