import * as z from "zod";
import { Difference, Draft } from "../domain/draft";
import { Erasure } from "../domain/erasure";
import { Finding } from "../domain/finding";
import { Note, NoteText } from "../domain/memory";
import { RecallQuery, Recollection } from "../domain/recall";
import { RoutingCase, Setting } from "../domain/routing-case";
import { Roster } from "../domain/specialist";

const nothing = z.object({});
const Subject = z.union([
  z.strictObject({ ticket: z.string() }),
  z.strictObject({ thread: z.string() }),
  z.strictObject({ note: z.string() }),
]);
const excerpt = z.string();

/** The commands and queries on history, memory and the Watchdog. */
export const knowledgeApi = {
  /** Writes a note, or with `note` rewrites that one. */
  remember: {
    input: z.object({ text: NoteText, note: z.string().optional(), specialist: z.string().optional() }),
    output: Note,
  },
  forget: { input: z.object({ note: z.string() }), output: Note },
  tune: { input: z.object({ draft: z.string(), verb: z.enum(["apply", "dismiss", "revert"]) }), output: Draft },
  /** Returns once the text is gone from the disk. */
  erase: { input: Subject, output: Erasure },

  /** What `erase` would take. The `heirs` stay, though they have started from its files or its words. */
  erasure: {
    input: Subject,
    output: Erasure.extend({
      titles: z.array(z.string()),
      texts: z.array(z.string()),
      heirs: z.array(z.string()),
      /** The devices that have some of its files and are not connected. */
      offline: z.array(z.string()).default([]),
    }),
  },
  recall: { input: RecallQuery, output: Recollection },
  notes: { input: nothing, output: z.array(Note) },
  roster: { input: nothing, output: Roster },
  /** Those that are open, and the newest others. Oldest first. */
  findings: {
    input: z.object({ ticket: z.string().optional() }),
    output: z.array(Finding.extend({ title: z.string().optional() })),
  },
  drafts: {
    input: nothing,
    output: z.array(Draft.extend({ excerpts: z.array(excerpt), differences: z.array(Difference.extend({ excerpt })) })),
  },
  /** The triggers on which a person has overruled the model. */
  routingCases: { input: nothing, output: z.object({ cases: z.array(RoutingCase), setting: Setting }) },
  /** Records as they are on disk, from a position on. */
  journal: { input: z.object({ from: z.int().min(0) }), output: z.array(z.unknown()) },
  /** In base64. */
  attachment: { input: z.object({ id: z.hex().length(64) }), output: z.string() },
};
