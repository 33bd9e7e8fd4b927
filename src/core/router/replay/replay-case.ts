import { type JournalEvent, type JournalRecord, STORE_VERSION } from "../../../domain/event";
import type { RecallQuery } from "../../../domain/knowledge/recall";
import type { Specialist } from "../../../domain/knowledge/specialist";
import { UNPUBLISHED } from "../../../domain/merging/pull-request";
import {
  type RoutingCase,
  type RoutingContext,
  type RoutingReplay,
  toRoutingChoices,
} from "../../../domain/messages/routing-case";
import type { Trigger, TriggerMetadata } from "../../../domain/messages/trigger";
import type { TicketStatus, TransitionCause } from "../../../domain/tickets/status";
import type { Clock } from "../../../ports/clock";
import { type Model, ModelError } from "../../../ports/model";
import { Journal } from "../../../store/journal";
import { MemoryLog, NO_CACHE } from "../../../store/memory-log";
import type { View } from "../../../store/view";
import { routeByModel } from "../route-by-model";

const CAUSE_BY_STATUS: Record<TicketStatus, TransitionCause> = {
  queued: "unblock",
  running: "start",
  waiting: "block",
  done: "finish",
  failed: "fail",
  stopped: "stop",
  closed: "close",
};

type CaseMessage = Pick<Trigger, "from" | "place" | "thread" | "text" | "background"> & { stranger?: boolean };

interface RoutingReplayDeps {
  model: Model;
  clock: Clock;
  recall: (view: View, query: RecallQuery) => string;
}

/** Runs one case through the real Router, on a journal in memory. Rejects if the model cannot be asked. */
export async function replayRoutingCase(
  { model, clock, recall }: RoutingReplayDeps,
  routingCase: RoutingCase,
  context: RoutingContext,
  signal: AbortSignal,
): Promise<RoutingReplay> {
  const { allowed, addressed } = routingCase.message;
  if (!allowed && (addressed || !routingCase.investigations))
    return { by: "rule", choices: [{ action: "ignore" }], replied: false, reason: "Its sender is not allowed." };
  const log = new MemoryLog();
  await log.append(buildHistory(routingCase, context, clock.now()));
  const journal = await Journal.open(log, NO_CACHE, clock);
  const { view } = journal;
  try {
    const trigger = view.triggers.get(`T${view.totals.get("totals").arrived}`);
    const firstNewReply = view.replies.nextSeq();
    const specialists = (): Promise<Specialist[]> => Promise.resolve(context.specialists);
    const deps = { journal, clock, model: withFatalErrors(model), specialists };
    await routeByModel({ ...deps, recall: (query) => recall(view, query) }, [trigger], signal);
    const evaluations = view.evaluations.current(trigger.id);
    const [held] = view.needs.ofKind("routing");
    return {
      by: "model",
      choices: toRoutingChoices(evaluations, trigger),
      replied: !held && view.replies.hasNonAckSince(firstNewReply),
      reason: held?.text ?? evaluations.map(({ reason }) => reason).join(" "),
    };
  } finally {
    await journal.close();
  }
}

/** The Router holds a trigger on a ModelError. In a replay that would look like the model's decision, so it throws. */
function withFatalErrors(model: Model): Model {
  return {
    findSetupProblem: () => model.findSetupProblem(),
    complete: (request, signal) =>
      model.complete(request, signal).catch((error: unknown) => {
        throw error instanceof ModelError ? new Error(error.message, { cause: error }) : error;
      }),
  };
}

/** Writes a journal that leads to the state in the case, with the case's message as the last trigger. */
function buildHistory(routingCase: RoutingCase, { memory, advice }: RoutingContext, now: number): JournalRecord[] {
  const records: JournalRecord[] = [];
  let triggerCount = 0;
  const record = (minutesAgo: number, ...events: JournalEvent[]): void => {
    records.push({ v: STORE_VERSION, at: now - minutesAgo * 60_000, events });
  };
  const storeTrigger = (minutesAgo: number, message: CaseMessage, more: Partial<TriggerMetadata> = {}): string => {
    const { from, place, thread, text, background, stranger } = message;
    const id = `T${++triggerCount}`;
    const sender = { id: from, standing: stranger ? "stranger" : "allowed" } as const;
    const metadata: TriggerMetadata = { id, key: id, channel: "cli", from, place, thread, sender, ...more };
    record(minutesAgo, { type: "trigger.stored", envelope: metadata, text, background });
    return id;
  };

  for (const caseTicket of routingCase.tickets) {
    const { id: ticket, title, scope, status, requester, place, thread, pr, minutesAgo = 30 } = caseTicket;
    // The request stays undecided, which keeps it out of the briefing's recent messages. The case lists those itself.
    const trigger = storeTrigger(minutesAgo, { from: requester, place, thread, text: title });
    record(minutesAgo, { type: "ticket.created", ticket, trigger, title, scope });
    record(minutesAgo, { type: "ticket.addressed", ticket, thread, askers: [] });
    if (pr !== undefined) {
      const pull = { channel: "github", number: pr, thread: `github:#${pr}`, url: "" } as const;
      record(minutesAgo, { type: "ticket.addressed", ticket, thread: pull.thread, askers: [] });
      record(minutesAgo, { type: "ticket.published", ticket, publishing: { ...UNPUBLISHED, pull } });
    }
    record(minutesAgo, { type: "ticket.moved", ticket, cause: CAUSE_BY_STATUS[status], to: status });
  }
  for (const message of routingCase.recent.toSorted((a, b) => b.minutesAgo - a.minutesAgo)) {
    const trigger = storeTrigger(message.minutesAgo, message);
    record(message.minutesAgo, { type: "trigger.evaluated", trigger, by: "rule", decisions: [] });
  }
  for (const [index, text] of memory.entries())
    record(0, { type: "note.saved", note: { id: `N${index}`, text, specialist: null, status: "active", from: "" } });
  for (const [index, text] of advice.entries()) {
    const tuning = { kind: "advice", text } as const;
    const draft = { id: `D${index}`, tuning, examples: [], replayed: 0, differences: [] };
    record(0, { type: "draft.made", draft }, { type: "draft.moved", draft: draft.id, to: "applied" });
  }
  const { allowed, addressed, handedBackBy: ticket } = routingCase.message;
  const flags = { overheard: !addressed, investigable: !addressed && routingCase.investigations };
  const trigger = storeTrigger(0, { ...routingCase.message, stranger: !allowed }, flags);
  if (ticket) record(0, { type: "trigger.handedBack", trigger, ticket, reason: "It is not work for this ticket." });
  return records;
}
