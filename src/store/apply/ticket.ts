import type { JournalEvent } from "../../domain/event";
import { ERASED } from "../../domain/knowledge/erasure";
import { NO_SPEND } from "../../domain/sessions/spend";
import { sessionId, type Ticket } from "../../domain/tickets/ticket";
import type { Base } from "../../domain/tickets/worktree";
import { withoutCheckOutput } from "../../domain/verification/evidence";
import type { View } from "../view";

const NO_CRASHES = { count: 0, progress: 0 };

export function applyTicketEvent(
  view: View,
  event: Extract<JournalEvent, { type: `ticket.${string}` }>,
  at: number,
): void {
  switch (event.type) {
    case "ticket.created":
      insertTicket(view, event, at);
      return;
    case "ticket.addressed":
      view.subscriptions.put({ id: `${event.ticket} ${event.thread}`, ticket: event.ticket, thread: event.thread });
      view.tickets.update(event.ticket, ({ threads }) => ({
        threads: [...new Set([...threads, event.thread])],
        askers: event.askers,
      }));
      return;
    case "ticket.moved":
      if (event.to !== "waiting") for (const { id } of view.needs.ofTicket(event.ticket)) view.needs.delete(id);
      view.moves.put({ id: view.moves.nextSeq(), ticket: event.ticket, to: event.to, at });
      view.tickets.update(event.ticket, ({ stopping, crashes, nudge }) => ({
        status: event.to,
        reason: event.reason ?? null,
        stopping: stopping && event.to !== "stopped",
        crashes: event.cause === "start" || event.cause === "interrupt" ? crashes : NO_CRASHES,
        nudge: event.cause === "finish" ? null : nudge,
        setUpDecision: null,
        movedAt: at,
      }));
      return;
    case "ticket.awaitedSetUp":
      view.tickets.update(event.ticket, () => ({ setUpDecision: event.need }));
      return;
    case "ticket.delayed":
      view.tickets.update(event.ticket, () => ({ reason: event.reason }));
      return;
    case "ticket.stopping":
      view.tickets.update(event.ticket, () => ({ stopping: true }));
      return;
    case "ticket.crashed":
      view.tickets.update(event.ticket, () => ({ crashes: { count: event.count, progress: event.progress } }));
      return;
    case "ticket.placed":
      view.tickets.update(event.ticket, () => ({ device: event.device }));
      return;
    case "ticket.prepared": {
      const { path, branch, base } = event.worktree;
      view.tickets.update(event.ticket, (ticket) => ({ worktree: path, branch, ...withBase(ticket, base) }));
      return;
    }
    case "ticket.committed": {
      const { ticket, summary, details, base, files, evidence } = event;
      view.results.put({ id: view.results.nextSeq(), ticket, at, summary, details, base, files, evidence });
      view.tickets.update(ticket, () => ({ evidence: withoutCheckOutput(evidence), changedFiles: files.length }));
      return;
    }
    case "ticket.released":
      view.tickets.update(event.ticket, ({ after }) => ({
        awaiting: false,
        base: event.base,
        after: event.base && after,
      }));
      return;
    case "ticket.cleared":
      view.tickets.update(event.ticket, () => ({ gated: false, base: event.base }));
      return;
    case "ticket.surfaced":
      view.tickets.update(event.ticket, () => ({ silent: false, rank: 0 }));
      return;
    case "ticket.published":
      view.tickets.update(event.ticket, () => ({ publishing: event.publishing }));
      return;
    case "ticket.prioritised":
      view.tickets.update(event.ticket, () => ({ rank: view.revision + 1 }));
      return;
    case "ticket.modelChosen":
      view.tickets.update(event.ticket, () => ({ model: event.model }));
      return;
    case "ticket.errandGiven":
      view.tickets.update(event.ticket, () => ({ errand: event.errand }));
      return;
    case "ticket.rebased":
      view.tickets.update(event.ticket, (ticket) => withBase(ticket, event.base));
      return;
    case "ticket.closed":
      view.tickets.update(event.ticket, () => ({ closure: event.closure, worktree: null, awaiting: false }));
      return;
    case "ticket.reopened":
      view.tickets.update(event.ticket, ({ after, base }) => ({
        closure: null,
        worktree: event.worktree,
        awaiting: after !== null && base === null,
      }));
      return;
    case "ticket.relabelled": {
      const { ticket, evidence } = event;
      const result = view.results.latest(ticket);
      if (result) view.results.put({ ...result, evidence });
      view.tickets.update(ticket, () => ({ evidence: withoutCheckOutput(evidence) }));
      return;
    }
    case "ticket.undoOffered": {
      const { id: subject, title } = view.tickets.get(event.ticket);
      view.undoable.put({ id: nextUndoId(view), at, by: event.by, subject, title, action: event.action });
      return;
    }
    case "ticket.undone": {
      const last = view.undoable.latest(event.ticket);
      if (last) view.undoable.delete(last.id);
      return;
    }
  }
}

/** No two records give the same id, so a late click cannot undo something newer. */
export function nextUndoId(view: View): number {
  return view.revision + 1;
}

function withBase({ bases }: Ticket, base: Base): Pick<Ticket, "base" | "bases"> {
  return { base, bases: base.kind === "commit" ? [...new Set([...bases, base.commit])] : bases };
}

function insertTicket(view: View, event: Extract<JournalEvent, { type: "ticket.created" }>, at: number): void {
  const trigger = view.triggers.get(event.trigger);
  view.tickets.put({
    id: event.ticket,
    title: event.title,
    // A trigger that has made two tickets stays when one of them is erased.
    request: event.scope === ERASED ? ERASED : trigger.text,
    scope: event.scope,
    status: "queued",
    reason: null,
    stopping: false,
    trigger: trigger.id,
    requester: trigger.from,
    place: trigger.place,
    threads: [],
    askers: [],
    session: sessionId(event.ticket),
    // A ticket that waits for another gets its base when that one is done.
    base: event.after ? null : (trigger.base ?? null),
    bases: [],
    device: null,
    worktree: null,
    branch: null,
    evidence: null,
    changedFiles: 0,
    closure: null,
    erased: false,
    planFirst: event.planFirst ?? false,
    after: event.after ?? null,
    awaiting: event.after !== undefined,
    setUpDecision: null,
    gated: event.gated ?? false,
    silent: event.silent ?? false,
    publishing: null,
    follows: event.follows ?? null,
    specialist: event.specialist ?? null,
    handedOver: trigger.handedOver ?? null,
    nudge: null,
    rank: event.silent ? -1 : 0,
    model: null,
    errand: null,
    withdrawn: [],
    interruptions: 0,
    spend: NO_SPEND,
    renewedAt: NO_SPEND,
    subAgents: [],
    positions: {},
    crashes: NO_CRASHES,
    createdAt: at,
    movedAt: at,
  });
  view.moves.put({ id: view.moves.nextSeq(), ticket: event.ticket, to: "queued", at });
  view.totals.update("totals", ({ accepted }) => ({ accepted: accepted + 1 }));
}
