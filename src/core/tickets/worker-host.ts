import type { JournalEvent } from "../../domain/event";
import { proposeNote } from "../../domain/knowledge/propose-note";
import type { RecallQuery } from "../../domain/knowledge/recall";
import { choosePhrases } from "../../domain/replies/phrases";
import { endsRun, type PositionedProposal, type Proposal } from "../../domain/sessions/proposal";
import type { Budgets } from "../../domain/tickets/budget";
import { needId } from "../../domain/tickets/need";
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
import { annotateResult } from "./annotate-result";
import { finishTicket } from "./finish";
import { handOverToSpecialist } from "./hand-over";
import { buildInboxMessage } from "./inbox-message";
import { findBudgetNeed, findPermissionAnswer, listApprovals } from "./needs";
import { waitForSetUp } from "./set-up-need";

export interface WorkerHostDeps {
  journal: Journal;
  attachments: BlobStore;
  clock: Clock;
  budgets: () => Budgets;
  recall: (query: RecallQuery) => string;
}

export function createWorkerHost({ journal, attachments, clock, budgets, recall }: WorkerHostDeps): WorkerHost {
  const { view } = journal;
  return {
    getTicket: (id) => Promise.resolve(view.tickets.get(id)),
    readInbox: (id, after) =>
      Promise.all(
        view.evaluations.inbox(id, after).map((evaluation) => buildInboxMessage(view, attachments, evaluation)),
      ),
    recall: (query) => Promise.resolve(recall(query)),
    listNotes(id): ReturnType<WorkerHost["listNotes"]> {
      const ticket = view.tickets.get(id);
      // What a stranger drives gets nothing private.
      const notes = isUntrusted(ticket) ? [] : view.notes.active(ticket.specialist);
      return Promise.resolve(notes.map((note) => ({ id: note.id, text: note.text })));
    },
    listApprovals: () => Promise.resolve(listApprovals(view)),
    findDecision: (need, id, permission) => Promise.resolve(findPermissionAnswer(view, need, id, permission)),
    findBudgetNeed: (id) => Promise.resolve(findBudgetNeed(view, budgets(), id, clock.now())),
    propose: (id, session, proposals) =>
      journal.commit((transaction) => {
        for (const proposed of proposals) recordProposal(transaction, id, session, proposed);
      }),
  };
}

function recordProposal(
  transaction: Transaction,
  id: string,
  session: string,
  { position, read, proposal }: PositionedProposal,
): void {
  const { view } = transaction;
  const ticket = view.tickets.get(id);
  if (position <= (ticket.positions[session] ?? 0)) return;
  transaction.emit(
    { type: "session.accounted", ticket: id, session, position },
    ...eventsForProposal(view, ticket, proposal),
  );
  // A message that arrived just before the Worker came to rest must not be left unread.
  if (endsRun(proposal) && view.evaluations.inbox(id, read).length > 0)
    transaction.emit(...moveTicket(view.tickets.get(id), "message"));
}

function eventsForProposal(view: View, ticket: Ticket, proposal: Proposal): JournalEvent[] {
  switch (proposal.kind) {
    case "prepared":
      return [
        { type: "ticket.prepared", ticket: ticket.id, worktree: proposal.worktree },
        ...preparationWarnings(ticket, proposal).flatMap((text) => notifyOwner(ticket, { kind: "notice", text })),
      ];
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
      return [
        ...moveTicket(ticket, "block", text),
        {
          type: "need.raised",
          need: { id: needId.answer(ticket.id), kind: "answer", ticket: ticket.id, text, options },
        },
        ...(proposal.again ? [] : notifyAskers(ticket, { kind: "question", text, options })),
      ];
    }
    case "finish":
      return finishTicket(view, ticket, annotateResult(view, ticket, proposal));
    case "rebased":
      return [
        { type: "ticket.rebased", ticket: ticket.id, base: proposal.base },
        ...recordAbsorbedCommit(view, ticket, proposal),
      ];
    case "delegate":
      return [{ type: "subAgent.started", ticket: ticket.id, subAgent: proposal.subAgent, task: proposal.task }];
    case "subAgentEnded":
      return [{ type: "subAgent.ended", ticket: ticket.id, subAgent: proposal.subAgent }];
    case "paused": {
      const { need } = proposal;
      if (ticket.silent && need.ticket)
        return failTicket(
          ticket,
          need.limit ? `It used up an investigation's budget of ${need.limit}.` : "It needed an approval.",
        );
      if (need.permission?.kind === "setUp") return waitForSetUp(ticket, need.id, need.permission.fault);
      return blockOnNeed(ticket, need);
    }
    case "blocked":
      return [raiseModelNeed(proposal.problem), ...moveTicket(ticket, "block", proposal.problem)];
    case "failed":
      return failTicket(ticket, proposal.reason);
  }
}

function recordAbsorbedCommit(
  view: View,
  ticket: Ticket,
  { absorbed: commit }: Extract<Proposal, { kind: "rebased" }>,
): JournalEvent[] {
  const tip = ticket.publishing?.tip;
  const outdated = view.results.latest(ticket.id)?.id ?? 0;
  return commit && tip ? [updatePublishing(ticket, { tip: { ...tip, commit }, outdated })] : [];
}

/** The acknowledgement has told of an empty folder, unless the base was not known by then. */
function preparationWarnings(
  ticket: Ticket,
  { worktree: { base }, warnings }: Extract<Proposal, { kind: "prepared" }>,
): string[] {
  return base.kind === "empty" && !ticket.base
    ? [choosePhrases(ticket.request).emptyFolder[base.why], ...warnings]
    : warnings;
}
