import type { Blobs } from "../../domain/attachment";
import type { Budgets } from "../../domain/budget";
import type { Clock } from "../../domain/clock";
import { comesToRest, type Desk, type Proposal, type Proposed } from "../../domain/desk";
import type { Event } from "../../domain/event";
import { needId } from "../../domain/need";
import { phrasesFor } from "../../domain/phrases";
import type { RecallQuery } from "../../domain/recall";
import { propose } from "../../domain/remember";
import { isOffline, type Ticket } from "../../domain/ticket";
import { awaitDecision, confide, fail, move, needModel, published, tell } from "../../domain/ticket-events";
import type { Journal, Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { annotate } from "./annotate";
import { delivery } from "./delivery";
import { finish } from "./finish";
import { handOver } from "./hand-over";
import { approvals, decisionOn, overBudget } from "./needs";
import { awaitSetUp } from "./set-up-need";

export interface DeskParts {
  journal: Journal;
  attachments: Blobs;
  clock: Clock;
  budgets: () => Budgets;
  recall: (query: RecallQuery) => string;
}

export function createDesk({ journal, attachments, clock, budgets, recall }: DeskParts): Desk {
  const { view } = journal;
  return {
    ticket: (id) => Promise.resolve(view.tickets.get(id)),
    inbox: (id, after) =>
      Promise.all(view.evaluations.inbox(id, after).map((evaluation) => delivery(view, attachments, evaluation))),
    recall: (query) => Promise.resolve(recall(query)),
    memory(id): ReturnType<Desk["memory"]> {
      const ticket = view.tickets.get(id);
      // What a stranger drives gets nothing private.
      const notes = isOffline(ticket) ? [] : view.notes.active(ticket.specialist);
      return Promise.resolve(notes.map((note) => ({ id: note.id, text: note.text })));
    },
    approvals: () => Promise.resolve(approvals(view)),
    decision: (need, id, permission) => Promise.resolve(decisionOn(view, need, id, permission)),
    overBudget: (id) => Promise.resolve(overBudget(view, budgets(), id, clock.now())),
    propose: (id, session, proposals) =>
      journal.commit((transaction) => {
        for (const proposed of proposals) account(transaction, id, session, proposed);
      }),
  };
}

function account(transaction: Transaction, id: string, session: string, { position, read, proposal }: Proposed): void {
  const { view } = transaction;
  const ticket = view.tickets.get(id);
  if (position <= (ticket.positions[session] ?? 0)) return;
  transaction.emit(
    { type: "session.accounted", ticket: id, session, position },
    ...consequences(view, ticket, proposal),
  );
  // A message that arrived just before the Worker came to rest must not be left unread.
  if (comesToRest(proposal) && view.evaluations.inbox(id, read).length > 0)
    transaction.emit(...move(view.tickets.get(id), "message"));
}

function consequences(view: View, ticket: Ticket, proposal: Proposal): Event[] {
  switch (proposal.kind) {
    case "prepared":
      return [
        { type: "ticket.prepared", ticket: ticket.id, worktree: proposal.worktree },
        ...warnings(ticket, proposal).flatMap((text) => confide(ticket, { kind: "notice", text })),
      ];
    case "spent":
      return [{ type: "model.called", ticket: ticket.id, model: proposal.model, spend: proposal.spend }];
    case "report":
      return tell(ticket, { kind: "progress", text: proposal.text });
    case "handBack":
      if (view.triggers.get(proposal.trigger).handedBack || ticket.withdrawn.includes(proposal.trigger)) return [];
      return [{ type: "trigger.handedBack", trigger: proposal.trigger, ticket: ticket.id, reason: proposal.reason }];
    case "remember": {
      if (isOffline(ticket)) return [];
      const { text, trigger, forTeam } = proposal;
      const specialist = forTeam ? null : ticket.specialist;
      const note = { id: view.nextNoteId, text, specialist, from: "Worker", trigger, ticket: ticket.id };
      return propose(view.notes.all(), note, view.triggers.find(trigger ?? ""));
    }
    case "handOver":
      return [handOver(view, ticket, proposal)];
    case "ask": {
      const { question: text, options } = proposal;
      if (ticket.silent) return fail(ticket, `It could not go on without asking: ${text}`);
      return [
        ...move(ticket, "block", text),
        {
          type: "need.raised",
          need: { id: needId.answer(ticket.id), kind: "answer", ticket: ticket.id, text, options },
        },
        ...(proposal.again ? [] : tell(ticket, { kind: "question", text, options })),
      ];
    }
    case "finish":
      return finish(view, ticket, annotate(view, ticket, proposal));
    case "rebased":
      return [{ type: "ticket.rebased", ticket: ticket.id, base: proposal.base }, ...absorbed(view, ticket, proposal)];
    case "delegate":
      return [{ type: "subAgent.started", ticket: ticket.id, subAgent: proposal.subAgent, task: proposal.task }];
    case "subAgentEnded":
      return [{ type: "subAgent.ended", ticket: ticket.id, subAgent: proposal.subAgent }];
    case "paused": {
      const { need } = proposal;
      if (ticket.silent && need.ticket)
        return fail(
          ticket,
          need.limit ? `It used up an investigation's budget of ${need.limit}.` : "It needed an approval.",
        );
      if (need.permission?.kind === "setUp") return awaitSetUp(ticket, need.id, need.permission.fault);
      return awaitDecision(ticket, need);
    }
    case "blocked":
      return [needModel(proposal.problem), ...move(ticket, "block", proposal.problem)];
    case "failed":
      return fail(ticket, proposal.reason);
  }
}

function absorbed(view: View, ticket: Ticket, { absorbed: commit }: Extract<Proposal, { kind: "rebased" }>): Event[] {
  const tip = ticket.publishing?.tip;
  const outdated = view.results.latest(ticket.id)?.id ?? 0;
  return commit && tip ? [published(ticket, { tip: { ...tip, commit }, outdated })] : [];
}

/** The acknowledgement has told of an empty folder, unless the base was not known by then. */
function warnings(ticket: Ticket, { worktree: { base }, warnings }: Extract<Proposal, { kind: "prepared" }>): string[] {
  return base.kind === "empty" && !ticket.base
    ? [phrasesFor(ticket.request).emptyFolder[base.why], ...warnings]
    : warnings;
}
