import { describeFullMemory, type Note } from "../../domain/knowledge/note";
import { createNoteNeed } from "../../domain/knowledge/propose-note";
import { type Need, type NeedChoice, needId } from "../../domain/tickets/need";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

/** Saves a person's new note, or rewrites the given `note`. Either way the note takes effect at once. */
export function saveNote(
  transaction: Transaction,
  { note: id, text, specialist = null }: { note?: string; text: string; specialist?: string | null },
  person: string,
): Note {
  const { view } = transaction;
  const duplicate = view.notes.all().find((note) => note.text === text && note.specialist === specialist);
  const existing = id === undefined ? (duplicate ?? { id: view.nextNoteId, specialist }) : requireNote(view, id);
  return activateNote(transaction, { ...existing, text, from: person, status: "active" });
}

export function forgetNote(transaction: Transaction, id: string, by?: string): Note {
  const note = requireNote(transaction.view, id);
  transaction.emit({ type: "need.met", need: needId.note(note.id) }, { type: "note.forgotten", note: note.id, by });
  return note;
}

/** Brings back a forgotten note. A note that had only been proposed is proposed again. */
export function restoreNote(transaction: Transaction, note: Note): void {
  if (note.status === "active") activateNote(transaction, note);
  else transaction.emit({ type: "note.saved", note }, { type: "need.raised", need: createNoteNeed(note) });
}

export function answerNoteNeed(transaction: Transaction, need: Need, choice: NeedChoice, person: string): void {
  if (choice === "deny") forgetNote(transaction, need.note ?? "", person);
  else activateNote(transaction, { ...requireNote(transaction.view, need.note ?? ""), status: "active" });
}

function activateNote(transaction: Transaction, note: Note): Note {
  const problem = describeFullMemory(transaction.view.notes.all(), note);
  if (problem) throw new UserError(problem);
  transaction.emit({ type: "need.met", need: needId.note(note.id) }, { type: "note.saved", note });
  return note;
}

function requireNote(view: View, id: string): Note {
  const note = view.notes.find(id.trim().toUpperCase());
  if (!note) throw new UserError(`There is no note "${toOneLine(id, 40)}". Look it up in the list of notes.`);
  return note;
}
