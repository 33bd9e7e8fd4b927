import type { JournalEvent } from "../../domain/event";
import type { View } from "../view";
import { nextUndoId } from "./ticket";

type KnowledgeEvent = Extract<JournalEvent, { type: `${"note" | "finding" | "draft" | "erasure"}.${string}` }>;

/** Applies the events of notes, of the Watchdog's findings and drafts, and of erasures. */
export function applyKnowledgeEvent(view: View, event: KnowledgeEvent, at: number): void {
  switch (event.type) {
    case "note.saved":
      view.noteSources.put({ id: event.note.id, trigger: event.note.trigger, ticket: event.note.ticket });
      view.notes.put(event.note);
      return dropUndoable(view, [event.note.id]);
    case "note.forgotten": {
      const [note, by] = [view.notes.find(event.note), event.by];
      if (note && by) {
        const action = { kind: "forget", note } as const;
        view.undoable.put({ id: nextUndoId(view), at, by, subject: note.id, title: note.text, action });
      }
      return view.notes.delete(event.note);
    }
    case "finding.raised": {
      const { finding, nudge: text } = event;
      view.findings.put({ ...finding, at, open: true });
      if (finding.ticket && text) view.tickets.update(finding.ticket, { nudge: { finding: finding.id, text } });
      return;
    }
    case "finding.cleared": {
      const { ticket } = view.findings.get(event.finding);
      view.findings.update(event.finding, { open: false });
      if (ticket) view.tickets.update(ticket, { nudge: null });
      return;
    }
    case "draft.tried":
      return view.totals.update("totals", { tried: event.triggers });
    case "draft.made":
      return view.drafts.put({ ...event.draft, at, status: "proposed" });
    case "draft.moved":
      return view.drafts.update(event.draft, { status: event.to });
    case "erasure.ordered":
      view.erasures.put({ id: view.erasures.nextSeq(), ...event.erasure });
      return dropUndoable(view, [...event.erasure.tickets, ...event.erasure.notes]);
    case "erasure.done": {
      // The erasure rewrote old records. Saving their rows again shows the change to clients that ask only for changes.
      const { tickets, triggers } = view.erasures.get(event.erasure);
      for (const id of tickets) view.tickets.update(id, { erased: true });
      for (const trigger of triggers.flatMap((id) => view.triggers.find(id) ?? [])) {
        view.triggers.put(trigger);
        for (const evaluation of view.evaluations.ofTrigger(trigger.id)) view.evaluations.put(evaluation);
      }
      return view.erasures.delete(event.erasure);
    }
  }
}

function dropUndoable(view: View, subjects: string[]): void {
  for (const subject of subjects) for (const { id } of view.undoable.newestOn(subject)) view.undoable.delete(id);
}
