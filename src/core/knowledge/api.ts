import * as z from "zod";
import { Erasure } from "../../domain/knowledge/erasure";
import { Note, NoteText } from "../../domain/knowledge/note";
import { RecallQuery, RecallResult } from "../../domain/knowledge/recall";
import { requireSpecialist, SpecialistCatalog } from "../../domain/knowledge/specialist";
import type { TeamConnections } from "../../domain/team";
import { maskSecrets } from "../../lib/redaction";
import type { BlobStore } from "../../ports/blob-store";
import type { WorktreeHost } from "../../ports/worktree-host";
import { methodBuilders, NoInput, TicketInput } from "../api-method";
import type { Eraser } from "./eraser";
import { planErasure } from "./erasure-plan";
import { forgetNote, saveNote } from "./notes";
import { recallHistory } from "./recall";

const JOURNAL_PAGE_SIZE = 500;

interface KnowledgeApiDeps {
  device: WorktreeHost;
  attachments: BlobStore;
  eraser: Eraser;
  secrets: () => string[];
  team?: () => TeamConnections;
}

const { method } = methodBuilders<KnowledgeApiDeps>();
const ErasureInput = z.union([
  z.strictObject({ ticket: z.string() }),
  z.strictObject({ thread: z.string() }),
  z.strictObject({ note: z.string() }),
]);

export const knowledgeApi = {
  /** Writes a new note, or rewrites the given `note`. */
  remember: method({
    input: z.object({ text: NoteText, note: z.string().optional(), specialist: z.string().optional() }),
    output: Note,
    async handle({ text, note, specialist: name }, { journal, person, device, secrets }) {
      const specialist = name === undefined ? null : requireSpecialist(await device.readSpecialists(), name).name;
      return journal.commit((transaction) =>
        saveNote(transaction, { note, text: maskSecrets(text, secrets()), specialist }, person),
      );
    },
  }),
  forget: method({
    input: z.object({ note: z.string() }),
    output: Note,
    handle: ({ note }, { journal, person }) => journal.commit((transaction) => forgetNote(transaction, note, person)),
  }),
  /** Answers once the text is gone from the disk. */
  erase: method({
    input: ErasureInput,
    output: Erasure,
    handle: (subject, { journal, eraser }) => eraser.erase(subject, journal),
  }),
  /** Tells what `erase` would remove. */
  erasure: method({
    input: ErasureInput,
    output: Erasure.extend({
      titles: z.array(z.string()),
      texts: z.array(z.string()),
      /** The tickets that stay, though they started from the erased files or words. */
      heirs: z.array(z.string()),
      /** The devices that have some of the files and are not connected. */
      offline: z.array(z.string()).default([]),
    }),
    handle(subject, { view, team }) {
      const erasure = planErasure(view, subject);
      const titles = erasure.tickets.map((id) => view.tickets.get(id).title);
      const heirs = view.tickets
        .startedFrom(erasure.tickets)
        .filter(({ id, erased }) => !erased && !erasure.tickets.includes(id))
        .map(({ id }) => id);
      const devices = new Set(erasure.tickets.flatMap((id) => view.tickets.get(id).device ?? []));
      const offline = [...devices].filter((device) => team?.().devices.includes(device) === false);
      const texts = erasure.notes.flatMap((id) => view.notes.find(id)?.text ?? []);
      return { ...erasure, heirs, titles, texts, offline };
    },
  }),
  recall: method({ input: RecallQuery, output: RecallResult, handle: (query, { view }) => recallHistory(view, query) }),
  notes: method({ input: NoInput, output: z.array(Note), handle: (_, { view }) => view.notes.all() }),
  roster: method({ input: NoInput, output: SpecialistCatalog, handle: (_, { device }) => device.readSpecialists() }),
  /** Lists the ids of all the pictures that have been taken for a ticket. `attachment` returns each. */
  ticketPictures: method({
    input: TicketInput,
    output: z.array(z.string()),
    handle: async ({ ticket }, { view, attachments }) =>
      (await attachments.listOwnedBy(view.tickets.getByPrefix(ticket).id)).map(({ id }) => id),
  }),
  /** Returns the journal's records as they are on disk, from a position on. */
  journal: method({
    input: z.object({ from: z.int().min(0) }),
    output: z.array(z.unknown()),
    handle: ({ from }, { journal }) => journal.readRecords(from, from + JOURNAL_PAGE_SIZE),
  }),
};
