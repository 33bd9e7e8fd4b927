import { lacksRoom, type Note } from "../../domain/memory";
import { type Choice, type Need, needId } from "../../domain/need";
import { Refusal } from "../../domain/refusal";
import { noteNeed } from "../../domain/remember";
import { oneLine } from "../../domain/text";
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
  const before = name === undefined ? (same ?? { id: view.nextNoteId, specialist }) : noteNamed(view, name);
  return activate(transaction, { ...before, text, from: person, status: "active" });
}

export function forgetNote(transaction: Transaction, name: string, by?: string): Note {
  const note = noteNamed(transaction.view, name);
  transaction.emit({ type: "need.met", need: needId.note(note.id) }, { type: "note.forgotten", note: note.id, by });
  return note;
}

/** A note that was only proposed is proposed again. */
export function restoreNote(transaction: Transaction, note: Note): void {
  if (note.status === "active") activate(transaction, note);
  else transaction.emit({ type: "note.saved", note }, { type: "need.raised", need: noteNeed(note) });
}

export function settleNote(transaction: Transaction, { note = "" }: Need, choice: Choice, person: string): void {
  if (choice === "deny") forgetNote(transaction, note, person);
  else activate(transaction, { ...noteNamed(transaction.view, note), status: "active" });
}

function activate(transaction: Transaction, note: Note): Note {
  const problem = lacksRoom(transaction.view.notes.all(), note);
  if (problem) throw new Refusal(problem);
  transaction.emit({ type: "need.met", need: needId.note(note.id) }, { type: "note.saved", note });
  return note;
}

function noteNamed(view: View, name: string): Note {
  const note = view.notes.find(name.trim().toUpperCase());
  if (!note) throw new Refusal(`There is no note "${oneLine(name, 40)}". Look it up in the memory.`);
  return note;
}
