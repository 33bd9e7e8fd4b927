import type { JournalEvent } from "../../domain/event";
import { proposeNote } from "../../domain/knowledge/propose-note";
import type { RecallQuery } from "../../domain/knowledge/recall";
import type { TriggerMetadata } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import type { BilledCall } from "../../domain/sessions/entry";
import { endsRun, type PositionedProposal, type Proposal } from "../../domain/sessions/proposal";
import type { Budgets } from "../../domain/tickets/budget";
import { type Need, needId } from "../../domain/tickets/need";
import { isUntrusted, type Ticket } from "../../domain/tickets/ticket";
import {
  blockOnNeed,
  failTicket,
  moveTicket,
  notifyAskers,
  notifyOwner,
  raiseModelNeed,
  updatePublishing,
} from "../../domain/tickets/ticket-events";
import type { BlobStore } from "../../ports/blob-store";
import type { Clock } from "../../ports/clock";
import type { WorkerHost } from "../../ports/worker-host";
import type { Journal, Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { finishTicket } from "./finish";
import { buildInboxMessage } from "./inbox-message";
import { findBudgetNeed, findPermissionAnswer, listApprovals } from "./needs";
import { waitForSetUp } from "./set-up-need";

interface WorkerHostDeps {
  journal: Journal;
  attachments: BlobStore;
  clock: Clock;
  budgets: () => Budgets;
  recall: (query: RecallQuery) => string;
  /** Adds to the record in which a ticket has delivered a new result. */
  onResult?: (transaction: Transaction, ticket: string) => void;
}

/** Gives Workers their only access to the store: they read their ticket and messages, and propose what to record. */
export function createWorkerHost(deps: WorkerHostDeps): WorkerHost {
  const { journal, attachments, clock, budgets, recall, onResult } = deps;
  const { view } = journal;
  return {
    getTicket: (id) => Promise.resolve(view.tickets.get(id)),
    readInbox: (id, after) =>
      Promise.all(view.evaluations.inbox(id, after).map((unread) => buildInboxMessage(view, attachments, unread))),
    recall: (query) => Promise.resolve(recall(query)),
    listNotes(id): ReturnType<WorkerHost["listNotes"]> {
      const ticket = view.tickets.get(id);
      // A ticket that follows a stranger's words or code gets nothing private.
      const notes = isUntrusted(ticket) ? [] : view.notes.active(ticket.specialist);
      return Promise.resolve(notes.map((note) => ({ id: note.id, text: note.text })));
    },
    listApprovals: () => Promise.resolve(listApprovals(view)),
    findDecision: (need, id, permission) => Promise.resolve(findPermissionAnswer(view, need, id, permission)),
    findBudgetNeed: (id) => Promise.resolve(findBudgetNeed(view, budgets(), id, clock.now())),
    propose: (id, session, proposals) =>
      journal.commit((transaction) => {
        // After a crash an entry is proposed again, and is skipped. One entry can make several proposals.
        const accounted = transaction.view.tickets.get(id).positions[session] ?? 0;
        const fresh = proposals.filter(({ position }) => position > accounted);
        for (const proposed of fresh) recordProposal(transaction, id, session, proposed);
        if (fresh.some(({ proposal }) => proposal.kind === "finish" && proposal.result)) onResult?.(transaction, id);
      }),
  };
}

/** An outside agent's model calls are metered beside its session, so that one which a stop cuts off still counts. */
export function createSpendRecorder(journal: Journal): (ticket: string, call: BilledCall) => Promise<void> {
  return (ticket, { model, spend }) =>
    journal.commit(({ emit }) => emit({ type: "model.called", ticket, model, spend }));
}

/** Records what a session entry means for its ticket. */
function recordProposal({ view, emit }: Transaction, id: string, session: string, proposed: PositionedProposal): void {
  const { position, read, proposal } = proposed;
  const ticket = view.tickets.get(id);
  emit({ type: "session.accounted", ticket: id, session, position }, ...eventsForProposal(view, ticket, proposal));
  // A message that arrived just before the run ended must not be left unread.
  if (endsRun(proposal) && view.evaluations.inbox(id, read).length > 0)
    emit(...moveTicket(view.tickets.get(id), "message"));
}

function eventsForProposal(view: View, ticket: Ticket, proposal: Proposal): JournalEvent[] {
  switch (proposal.kind) {
    case "prepared": {
      const { worktree, warnings } = proposal;
      const { base } = worktree;
      // If the base was known when the ticket was created, the acknowledgement has warned of an empty folder.
      const baseWarning =
        base.kind === "empty" && !ticket.base ? [choosePhrases(ticket.request).emptyFolder[base.why]] : [];
      const notices = [...baseWarning, ...warnings].flatMap((text) => notifyOwner(ticket, { kind: "notice", text }));
      return [{ type: "ticket.prepared", ticket: ticket.id, worktree }, ...notices];
    }
    case "spent":
      return [{ type: "model.called", ticket: ticket.id, model: proposal.model, spend: proposal.spend }];
    case "report":
      return notifyAskers(ticket, { kind: "progress", text: proposal.text });
    case "handBack":
      if (view.triggers.get(proposal.trigger).handedBack || ticket.withdrawn.includes(proposal.trigger)) return [];
      return [{ type: "trigger.handedBack", trigger: proposal.trigger, ticket: ticket.id, reason: proposal.reason }];
    case "remember": {
      if (isUntrusted(ticket)) return [];
      const { text, trigger, forTeam } = proposal;
      const specialist = forTeam ? null : ticket.specialist;
      const note = { id: view.nextNoteId, text, specialist, from: "Worker", trigger, ticket: ticket.id };
      return proposeNote(view.notes.all(), note, view.triggers.find(trigger ?? ""));
    }
    case "handOver":
      return [handOverToSpecialist(view, ticket, proposal)];
    case "ask": {
      const { question: text, options } = proposal;
      if (ticket.silent) return failTicket(ticket, `It could not go on without asking: ${text}`);
      const need: Need = { id: needId.answer(ticket.id), kind: "answer", ticket: ticket.id, text, options };
      const question = proposal.again ? [] : notifyAskers(ticket, { kind: "question", text, options });
      return [...moveTicket(ticket, "block", text), { type: "need.raised", need }, ...question];
    }
    case "finish":
      return finishTicket(view, ticket, proposal);
    case "rebased": {
      const { base, absorbed: commit } = proposal;
      const tip = ticket.publishing?.tip;
      const outdated = view.results.latest(ticket.id)?.id ?? 0;
      const newTip = commit && tip ? [updatePublishing(ticket, { tip: { ...tip, commit }, outdated })] : [];
      return [{ type: "ticket.rebased", ticket: ticket.id, base }, ...newTip];
    }
    case "delegate":
      return [{ type: "subAgent.started", ticket: ticket.id, subAgent: proposal.subAgent, task: proposal.task }];
    case "subAgentEnded":
      return [{ type: "subAgent.ended", ticket: ticket.id, subAgent: proposal.subAgent }];
    case "paused": {
      const { need } = proposal;
      const reason = need.limit ? `It used up an investigation's budget of ${need.limit}.` : "It needed an approval.";
      if (ticket.silent && need.ticket) return failTicket(ticket, reason);
      if (need.permission?.kind === "setUp") return waitForSetUp(ticket, need.id, need.permission.fault);
      return blockOnNeed(ticket, need);
    }
    case "blocked":
      return [raiseModelNeed(proposal.problem), ...moveTicket(ticket, "block", proposal.problem)];
    case "failed":
      return [
        ...(proposal.call ? eventsForProposal(view, ticket, { kind: "spent", ...proposal.call }) : []),
        ...failTicket(ticket, proposal.reason),
      ];
  }
}

/** A hand-over is stored as a trigger in the requester's thread, so it is paused, shown and overruled like others. */
function handOverToSpecialist(view: View, ticket: Ticket, request: Proposal & { kind: "handOver" }): JournalEvent {
  const { channel, place, thread, spot, from, sender, confidential } = view.triggers.get(ticket.trigger);
  const id = view.nextTriggerId;
  const metadata: TriggerMetadata = {
    ...{ id, key: `hand-over:${id}`, channel, place, thread, spot, from, sender, confidential },
    directive: { action: "accept" },
    specialist: request.specialist,
    handedOver: ticket.id,
    after: request.after ? ticket.id : undefined,
    base: ticket.base ?? undefined,
  };
  return { type: "trigger.stored", envelope: metadata, text: request.task };
}
