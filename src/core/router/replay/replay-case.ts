import { type JournalEvent, STORE_VERSION } from "../../../domain/event";
import type { RecallQuery } from "../../../domain/knowledge/recall";
import { UNPUBLISHED } from "../../../domain/merging/pull-request";
import {
  type RoutingCase,
  type RoutingContext,
  type RoutingReplay,
  toRoutingChoices,
} from "../../../domain/messages/routing-case";
import type { TriggerMetadata } from "../../../domain/messages/trigger";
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

export interface RoutingReplayDeps {
  model: Model;
  clock: Clock;
  recall: (view: View, query: RecallQuery) => string;
}

/** Puts one case to the real prompt, briefing and guard, in a store of its own. Rejects if the model cannot be asked. */
export async function replayRoutingCase(
  { model, clock, recall }: RoutingReplayDeps,
  routingCase: RoutingCase,
  setting: RoutingContext,
  signal: AbortSignal,
): Promise<RoutingReplay> {
  const { allowed, addressed } = routingCase.message;
  if (!allowed && (addressed || !routingCase.investigations))
    return { by: "rule", choices: [{ action: "ignore" }], replied: false, reason: "Its sender is not allowed." };
  const now = clock.now();
  const log = new MemoryLog();
  await log.append(
    buildHistory(routingCase, setting).map(([minutesAgo, events]) => ({
      v: STORE_VERSION,
      at: now - minutesAgo * 60_000,
      events,
    })),
  );
  const journal = await Journal.open(log, NO_CACHE, clock);
  const { view } = journal;
  try {
    const trigger = view.triggers.get(`T${view.totals.get("totals").arrived}`);
    const before = view.replies.nextSeq();
    const specialists = (): Promise<RoutingContext["specialists"]> => Promise.resolve(setting.specialists);
    await routeByModel(
      { journal, clock, model: withFatalErrors(model), specialists, recall: (query) => recall(view, query) },
      [trigger],
      signal,
    );
    const [held] = view.needs.ofKind("routing");
    return {
      by: "model",
      choices: toRoutingChoices(view.evaluations.current(trigger.id), trigger),
      replied: !held && view.replies.hasMoreThanAcksFrom(before),
      reason:
        held?.text ??
        view.evaluations
          .current(trigger.id)
          .map(({ reason }) => reason)
          .join(" "),
    };
  } finally {
    await journal.close();
  }
}

/** The Router holds a trigger when its model fails. Here that would pass for the model's decision. */
function withFatalErrors(model: Model): Model {
  return {
    findSetupProblem: () => model.findSetupProblem(),
    complete: (request, signal) =>
      model.complete(request, signal).catch((error: unknown) => {
        throw error instanceof ModelError ? new Error(error.message, { cause: error }) : error;
      }),
  };
}

type PastRecord = [minutesAgo: number, events: JournalEvent[]];

function buildHistory(
  { tickets, recent, message, investigations }: RoutingCase,
  { memory, advice }: RoutingContext,
): PastRecord[] {
  let count = 0;
  const stored = (
    said: Pick<TriggerMetadata, "from" | "place" | "thread"> & { text: string },
    allowed: boolean,
    more: Partial<TriggerMetadata> = {},
  ): Extract<JournalEvent, { type: "trigger.stored" }> => {
    const id = `T${++count}`;
    const { from, place, thread, text } = said;
    const sender = { id: from, standing: allowed ? "allowed" : "stranger" } as const;
    return {
      type: "trigger.stored",
      text,
      envelope: { id, key: id, channel: "cli", from, place, thread, sender, ...more },
    };
  };
  const work = tickets.map(
    ({ id: ticket, title, scope, status, requester, place, thread, pr, minutesAgo = 30 }): PastRecord => {
      // It is left undecided, which keeps it out of the recent messages: the case has its own.
      const request = stored({ from: requester, place, thread, text: title }, true);
      const trigger = request.envelope.id;
      const pull =
        pr === undefined ? [] : [{ channel: "github", number: pr, thread: `github:#${pr}`, url: "" } as const];
      return [
        minutesAgo,
        [
          request,
          { type: "ticket.created", ticket, trigger, title, scope },
          ...[thread, ...pull.map((one) => one.thread)].map((to): JournalEvent => ({
            type: "ticket.addressed",
            ticket,
            thread: to,
            askers: [],
          })),
          ...pull.map((one): JournalEvent => ({
            type: "ticket.published",
            ticket,
            publishing: { ...UNPUBLISHED, pull: one },
          })),
          { type: "ticket.moved", ticket, cause: CAUSE_BY_STATUS[status], to: status },
        ],
      ];
    },
  );
  const talk = recent
    .toSorted((a, b) => b.minutesAgo - a.minutesAgo)
    .map((said): PastRecord => {
      const event = stored(said, !said.stranger);
      return [
        said.minutesAgo,
        [event, { type: "trigger.evaluated", trigger: event.envelope.id, by: "rule", decisions: [] }],
      ];
    });
  const { allowed, addressed, background, handedBackBy } = message;
  const last = stored(message, allowed, { overheard: !addressed, investigable: !addressed && investigations });
  const reason = "It is not work for this ticket.";
  const present: JournalEvent[] = [
    ...memory.map((text, index): JournalEvent => ({
      type: "note.saved",
      note: { id: `N${index}`, text, specialist: null, status: "active", from: "" },
    })),
    ...advice.flatMap((text, index): JournalEvent[] => [
      {
        type: "draft.made",
        draft: { id: `D${index}`, tuning: { kind: "advice", text }, examples: [], replayed: 0, differences: [] },
      },
      { type: "draft.moved", draft: `D${index}`, to: "applied" },
    ]),
    { ...last, background },
    ...(handedBackBy
      ? [{ type: "trigger.handedBack", trigger: last.envelope.id, ticket: handedBackBy, reason } as const]
      : []),
  ];
  return [...work, ...talk, [0, present]];
}
