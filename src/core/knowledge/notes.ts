import { describeFullMemory, type Note } from "../../domain/knowledge/note";
import { createNoteNeed } from "../../domain/knowledge/propose-note";
import { type Need, type NeedChoice, needId } from "../../domain/tickets/need";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

/** A person writes a note, or with `note` rewrites one. Either way it takes effect. */
export function saveNote(
  transaction: Transaction,
  { note: name, text, specialist = null }: { note?: string; text: string; specialist?: string | null },
  person: string,
): Note {
  const { view } = transaction;
  const same = view.notes.all().find((note) => note.text === text && note.specialist === specialist);
  const before = name === undefined ? (same ?? { id: view.nextNoteId, specialist }) : requireNote(view, name);
  return activateNote(transaction, { ...before, text, from: person, status: "active" });
}

export function forgetNote(transaction: Transaction, name: string, by?: string): Note {
  const note = requireNote(transaction.view, name);
  transaction.emit({ type: "need.met", need: needId.note(note.id) }, { type: "note.forgotten", note: note.id, by });
  return note;
}

/** A note that was only proposed is proposed again. */
export function restoreNote(transaction: Transaction, note: Note): void {
  if (note.status === "active") activateNote(transaction, note);
  else transaction.emit({ type: "note.saved", note }, { type: "need.raised", need: createNoteNeed(note) });
}

export function answerNoteNeed(
  transaction: Transaction,
  { note = "" }: Need,
  choice: NeedChoice,
  person: string,
): void {
  if (choice === "deny") forgetNote(transaction, note, person);
  else activateNote(transaction, { ...requireNote(transaction.view, note), status: "active" });
}

function activateNote(transaction: Transaction, note: Note): Note {
  const problem = describeFullMemory(transaction.view.notes.all(), note);
  if (problem) throw new UserError(problem);
  transaction.emit({ type: "need.met", need: needId.note(note.id) }, { type: "note.saved", note });
  return note;
}

function requireNote(view: View, name: string): Note {
  const note = view.notes.find(name.trim().toUpperCase());
  if (!note) throw new UserError(`There is no note "${toOneLine(name, 40)}". Look it up in the memory.`);
  return note;
}
