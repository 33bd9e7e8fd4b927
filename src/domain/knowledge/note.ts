import * as z from "zod";
import { formatCount } from "../../lib/text";

const MAX_NOTE_LENGTH = 300;
/** The limit applies separately to the team's memory and to each specialist's. */
const MAX_MEMORY_LENGTH = 4000;

/** A note is one line, with no invisible characters. */
export const NoteText = z
  .string()
  .overwrite((text) => text.replace(/\s+/g, " ").replace(/\p{C}/gu, "").trim())
  .min(1, "The note is empty.")
  .max(MAX_NOTE_LENGTH, `A note can have up to ${MAX_NOTE_LENGTH} characters. Put longer guidance in AGENTS.md.`);

export const Note = z.object({
  id: z.string(),
  text: z.string(),
  /** The note is in this specialist's memory, or in the team's if this is null. */
  specialist: z.string().nullable(),
  /** No model sees a note until it is `active`. */
  status: z.enum(["proposed", "active"]),
  /** Names the author. A person's own words count as the person's, even if a model picked them out. */
  from: z.string(),
  trigger: z.string().optional(),
  ticket: z.string().optional(),
});
export type Note = z.infer<typeof Note>;

export const RememberedNote = Note.pick({ id: true, text: true });
export type RememberedNote = z.infer<typeof RememberedNote>;

/** Returns an error message if the memory has no room for the note. */
export function describeFullMemory(notes: Note[], { id, text, specialist }: Note): string | undefined {
  const others = notes.filter((note) => note.status === "active" && note.specialist === specialist && note.id !== id);
  return others.reduce((length, note) => length + note.text.length, text.length) > MAX_MEMORY_LENGTH
    ? `This memory is full: its notes can have ${formatCount(MAX_MEMORY_LENGTH, "character")} in all. Shorten or forget one first.`
    : undefined;
}
