import type { JournalEvent } from "../../domain/event";
import { ERASED } from "../../domain/knowledge/erasure";
import { NO_SPEND } from "../../domain/sessions/spend";
import { sessionId, type Ticket } from "../../domain/tickets/ticket";
import type { Base } from "../../domain/tickets/worktree";
import { withoutCheckOutput } from "../../domain/verification/evidence";
import type { View } from "../view";
import { removeOutdatedEntry } from "./merge-queue";

const NO_CRASHES = { count: 0, progress: 0 };

type TicketEvent = Extract<JournalEvent, { type: `ticket.${string}` }>;

export function isTicketEvent(event: JournalEvent): event is TicketEvent {
  return event.type.startsWith("ticket.");
}

export function applyTicketEvent(view: View, event: TicketEvent, at: number): void {
  const update = (change: Parameters<View["tickets"]["update"]>[1]): void => view.tickets.update(event.ticket, change);
  removeOutdatedEntry(view, event, at);
  switch (event.type) {
    case "ticket.created":
      return insertTicket(view, event, at);
    case "ticket.addressed":
      view.subscriptions.put({ id: `${event.ticket} ${event.thread}`, ticket: event.ticket, thread: event.thread });
      return update(({ threads }) => ({ threads: [...new Set([...threads, event.thread])], askers: event.askers }));
    case "ticket.moved":
      if (event.to !== "waiting") for (const { id } of view.needs.ofTicket(event.ticket)) view.needs.delete(id);
      view.moves.put({ id: view.moves.nextSeq(), ticket: event.ticket, to: event.to, at });
      return update(({ stopping, crashes, nudge }) => ({
        status: event.to,
        reason: event.reason ?? null,
        stopping: stopping && event.to !== "stopped",
        crashes: event.cause === "start" || event.cause === "interrupt" ? crashes : NO_CRASHES,
        nudge: event.cause === "finish" ? null : nudge,
        setUpDecision: null,
        movedAt: at,
      }));
    case "ticket.awaitedSetUp":
      return update({ setUpDecision: event.need });
    case "ticket.delayed":
      return update({ reason: event.reason });
    case "ticket.stopping":
      return update({ stopping: true });
    case "ticket.crashed":
      return update({ crashes: { count: event.count, progress: event.progress } });
    case "ticket.placed":
      return update({ device: event.device });
    case "ticket.prepared": {
      const { path, branch, base } = event.worktree;
      return update((ticket) => ({ worktree: path, branch, ...withBase(ticket, base) }));
    }
    case "ticket.committed": {
      const { ticket, summary, details, base, files, patchId, evidence, review } = event;
      const id = view.results.nextSeq();
      view.results.put({ id, ticket, at, summary, details, base, files, patchId, evidence, review });
      return update({ evidence: withoutCheckOutput(evidence), review, changedFiles: files.length });
    }
    case "ticket.released":
      return update(({ after }) => ({ awaiting: false, base: event.base, after: event.base && after }));
    case "ticket.cleared":
      return update({ gated: false, base: event.base });
    case "ticket.surfaced":
      return update({ silent: false, rank: 0 });
    case "ticket.published":
      return update({ publishing: event.publishing });
    case "ticket.prioritised":
      return update({ rank: view.revision + 1 });
    case "ticket.modelChosen":
      return update({ model: event.model });
    case "ticket.agentAssigned":
      return update({ agent: event.agent });
    case "ticket.agentChosen":
      return update(({ takeOvers = 0 }) => ({ agent: event.agent, model: null, takeOvers: takeOvers + 1 }));
    case "ticket.errandGiven":
      return update({ errand: event.errand });
    case "ticket.rebased":
      return update((ticket) => withBase(ticket, event.base));
    case "ticket.closed":
      return update({ closure: event.closure, worktree: null, awaiting: false });
    case "ticket.reopened":
      return update(({ after, base }) => ({
        closure: null,
        worktree: event.worktree,
        awaiting: after !== null && base === null,
      }));
    case "ticket.relabelled": {
      const { ticket, evidence } = event;
      const result = view.results.latest(ticket);
      if (result) view.results.put({ ...result, evidence });
      return update({ evidence: withoutCheckOutput(evidence) });
    }
    case "ticket.undoOffered": {
      const { id: subject, title } = view.tickets.get(event.ticket);
      return view.undoable.put({ id: nextUndoId(view), at, by: event.by, subject, title, action: event.action });
    }
    case "ticket.undone": {
      const last = view.undoable.latest(event.ticket);
      if (last) view.undoable.delete(last.id);
      return;
    }
  }
}

/** No two actions get the same undo id, so a late click on Undo cannot undo a newer action. */
export function nextUndoId(view: View): number {
  const lastUndoId = Math.max(view.revision, view.totals.get("totals").lastUndoId) + 1;
  view.totals.update("totals", { lastUndoId });
  return lastUndoId;
}

function withBase({ bases }: Ticket, base: Base): Pick<Ticket, "base" | "bases"> {
  return { base, bases: base.kind === "commit" ? [...new Set([...bases, base.commit])] : bases };
}

function insertTicket(view: View, event: Extract<JournalEvent, { type: "ticket.created" }>, at: number): void {
  const trigger = view.triggers.get(event.trigger);
  view.tickets.put({
    id: event.ticket,
    title: event.title,
    // A trigger that made two tickets keeps its text when one is erased, so that ticket must not copy the text.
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
    agent: event.agent,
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
