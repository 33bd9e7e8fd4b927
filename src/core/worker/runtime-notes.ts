import type { RememberedNote } from "../../domain/knowledge/note";
import type { EntryOf, InboxMessage, SessionEntry } from "../../domain/sessions/entry";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { joinParagraphs } from "../../lib/text";

// This file holds the words in which the runtime tells the model what people have said and done.

export function buildMessageEntries({ trigger, scope }: Ticket, inbox: InboxMessage[]): SessionEntry[] {
  return inbox.map((message) => ({
    kind: "message",
    ...message,
    scope: message.trigger === trigger ? scope : undefined,
  }));
}

export function renderInboxMessage({ trigger, from, text, scope }: EntryOf<"message">): string {
  return scope === undefined
    ? `Message from ${from} (trigger ${trigger}):\n\n${text}`
    : `Request from ${from} (trigger ${trigger}):\n\n${text}\n\nThe scope of your ticket: ${scope}`;
}

export function describeRebase(request: RebaseRequest, conflicts: string[]): string {
  const { failure, clash } = request.rejection ?? {};
  return joinParagraphs(
    describeNewFiles(request, conflicts),
    clash &&
      `Your result could not land together with ticket ${shortId(clash.ticket)}, "${clash.title}", which has landed. It changed ${clash.files.join(", ")}. Keep what it does.`,
    failure &&
      `Your result passed alone, but fails with the newest changes. Mend the cause and finish. Do not weaken a test.\n\n${failure}`,
  );
}

function describeNewFiles({ backTo, absorb }: RebaseRequest, conflicts: string[]): string {
  if (backTo)
    return "A person has put your files back to an earlier result. What you did after it is gone, and is not wanted.";
  const updated = absorb
    ? "Your files now hold the commits that people have pushed to your pull request. Keep what they did."
    : "Your files now hold the project's newest changes, and any edits that a person made by hand.";
  return conflicts.length === 0
    ? updated
    : `${updated} They conflict with yours in ${conflicts.join(", ")}. Between the markers, yours come first. A file with no markers was deleted or renamed on one side, or is binary. Resolve each so that both sides keep their purpose, change nothing else, and finish.`;
}

/** Returns a note for each withdrawn message, and for a change of model or agent, that the model has not been told about. */
export function buildTicketNotes(
  { withdrawn, model, takeOvers }: Ticket,
  {
    knownTriggers,
    chosenModel,
    lastTakeOver,
  }: { knownTriggers: Set<string>; chosenModel: string | null; lastTakeOver?: number },
): SessionEntry[] {
  const notes: SessionEntry[] = [];
  for (const trigger of withdrawn) {
    const text = `A person has taken message ${trigger} away from this ticket. Undo what you did only for it.`;
    if (knownTriggers.has(trigger)) notes.push({ kind: "note", withdrawn: trigger, text });
  }
  const text =
    "A person has asked you to take over from another model or agent. Check the work so far against the request, redo what falls short, and finish.";
  const isTold = (model === null || model === chosenModel) && takeOvers === lastTakeOver;
  return isTold ? notes : [...notes, { kind: "note", model: model ?? undefined, takeOver: takeOvers, text }];
}

export function renderMemoryChange({ notes, forgotten }: EntryOf<"memory">): string {
  const heading = "From the team's memory, which people have approved. Follow it unless the request says otherwise:";
  return [
    ...(notes.length > 0 ? [heading, ...notes.map(({ id, text }) => `${id}: ${text}`)] : []),
    ...(forgotten.length > 0 ? [`These notes no longer hold: ${forgotten.join(", ")}.`] : []),
  ].join("\n");
}

/** Only what changed in the memory is appended, so that the provider's cache of earlier messages stays valid. */
export function buildMemoryChange(known: Map<string, string>, memory: RememberedNote[]): SessionEntry[] {
  const notes = memory.filter(({ id, text }) => known.get(id) !== text);
  const forgotten = [...known.keys()].filter((id) => !memory.some((note) => note.id === id));
  return notes.length + forgotten.length > 0 ? [{ kind: "memory", notes, forgotten }] : [];
}

export function buildResumeNote(): SessionEntry {
  return { kind: "note", text: "A person has resumed this ticket. Go on with what is left, if anything is." };
}

export function buildNudgeNote({ nudge }: Ticket, lastFinding: number): SessionEntry[] {
  return nudge && nudge.finding > lastFinding ? [{ kind: "note", ...nudge }] : [];
}
