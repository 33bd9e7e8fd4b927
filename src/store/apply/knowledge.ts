import type { JournalEvent } from "../../domain/event";
import type { View } from "../view";
import { nextUndoId } from "./ticket";

type KnowledgeEvent = Extract<JournalEvent, { type: `${"note" | "finding" | "draft" | "erasure"}.${string}` }>;

/** What the system has learnt, and has been told to forget. */
export function applyKnowledgeEvent(view: View, event: KnowledgeEvent, at: number): void {
  switch (event.type) {
    case "note.saved":
      view.noteSources.put({ id: event.note.id, trigger: event.note.trigger, ticket: event.note.ticket });
      view.notes.put(event.note);
      dropUndoable(view, [event.note.id]);
      return;
    case "note.forgotten": {
      const [note, by] = [view.notes.find(event.note), event.by];
      if (note && by) {
        const action = { kind: "forget", note } as const;
        view.undoable.put({ id: nextUndoId(view), at, by, subject: note.id, title: note.text, action });
      }
      view.notes.delete(event.note);
      return;
    }
    case "finding.raised": {
      const { finding, nudge: text } = event;
      view.findings.put({ ...finding, at, open: true });
      if (finding.ticket && text) view.tickets.update(finding.ticket, () => ({ nudge: { finding: finding.id, text } }));
      return;
    }
    case "finding.cleared": {
      const { ticket } = view.findings.get(event.finding);
      view.findings.update(event.finding, () => ({ open: false }));
      if (ticket) view.tickets.update(ticket, () => ({ nudge: null }));
      return;
    }
    case "draft.tried":
      view.totals.update("totals", () => ({ tried: event.triggers }));
      return;
    case "draft.made":
      view.drafts.put({ ...event.draft, at, status: "proposed" });
      return;
    case "draft.moved":
      view.drafts.update(event.draft, () => ({ status: event.to }));
      return;
    case "erasure.ordered":
      view.erasures.put({ id: view.erasures.nextSeq(), ...event.erasure });
      dropUndoable(view, [...event.erasure.tickets, ...event.erasure.notes]);
      return;
    case "erasure.done": {
      // Their text has changed in old records. This makes them new to those who ask only for what has changed.
      const { tickets, triggers } = view.erasures.get(event.erasure);
      for (const id of tickets) view.tickets.update(id, () => ({ erased: true }));
      for (const trigger of triggers.flatMap((id) => view.triggers.find(id) ?? [])) {
        view.triggers.put(trigger);
        for (const evaluation of view.evaluations.ofTrigger(trigger.id)) view.evaluations.put(evaluation);
      }
      view.erasures.delete(event.erasure);
      return;
    }
  }
}

function dropUndoable(view: View, subjects: string[]): void {
  for (const subject of subjects) for (const { id } of view.undoable.newestOn(subject)) view.undoable.delete(id);
}
