import type { Clock } from "../../domain/clock";
import { type Event, STORE_VERSION } from "../../domain/event";
import { UNPUBLISHED } from "../../domain/forge";
import { type Model, ModelError } from "../../domain/model";
import type { RecallQuery } from "../../domain/recall";
import { choicesOf, type Rehearsal, type RoutingCase, type Setting } from "../../domain/routing-case";
import type { Cause, Status } from "../../domain/ticket";
import type { Envelope } from "../../domain/trigger";
import { Journal } from "../../store/journal";
import { MemoryLog, NO_CACHE } from "../../store/memory-log";
import type { View } from "../../store/view";
import { routeBatch } from "./slow-path";

const CAUSES: Record<Status, Cause> = {
  queued: "unblock",
  running: "start",
  waiting: "block",
  done: "finish",
  failed: "fail",
  stopped: "stop",
  closed: "close",
};

export interface RehearsalParts {
  model: Model;
  clock: Clock;
  recall: (view: View, query: RecallQuery) => string;
}

/** Puts one case to the real prompt, briefing and guard, in a store of its own. Rejects if the model cannot be asked. */
export async function rehearse(
  { model, clock, recall }: RehearsalParts,
  routingCase: RoutingCase,
  setting: Setting,
  signal: AbortSignal,
): Promise<Rehearsal> {
  const { allowed, addressed } = routingCase.message;
  if (!allowed && (addressed || !routingCase.investigations))
    return { by: "rule", choices: [{ action: "ignore" }], replied: false, reason: "Its sender is not allowed." };
  const now = clock.now();
  const log = new MemoryLog();
  await log.append(
    history(routingCase, setting).map(([minutesAgo, events]) => ({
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
    const specialists = (): Promise<Setting["specialists"]> => Promise.resolve(setting.specialists);
    await routeBatch(
      { journal, clock, model: unforgiving(model), specialists, recall: (query) => recall(view, query) },
      [trigger],
      signal,
    );
    const [held] = view.needs.ofKind("routing");
    return {
      by: "model",
      choices: choicesOf(view.evaluations.current(trigger.id), trigger),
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
function unforgiving(model: Model): Model {
  return {
    problem: () => model.problem(),
    complete: (request, signal) =>
      model.complete(request, signal).catch((error: unknown) => {
        throw error instanceof ModelError ? new Error(error.message, { cause: error }) : error;
      }),
  };
}

type Moment = [minutesAgo: number, events: Event[]];

function history({ tickets, recent, message, investigations }: RoutingCase, { memory, advice }: Setting): Moment[] {
  let count = 0;
  const stored = (
    said: Pick<Envelope, "from" | "place" | "thread"> & { text: string },
    allowed: boolean,
    more: Partial<Envelope> = {},
  ): Extract<Event, { type: "trigger.stored" }> => {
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
    ({ id: ticket, title, scope, status, requester, place, thread, pr, minutesAgo = 30 }): Moment => {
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
          ...[thread, ...pull.map((one) => one.thread)].map((to): Event => ({
            type: "ticket.addressed",
            ticket,
            thread: to,
            askers: [],
          })),
          ...pull.map((one): Event => ({
            type: "ticket.published",
            ticket,
            publishing: { ...UNPUBLISHED, pull: one },
          })),
          { type: "ticket.moved", ticket, cause: CAUSES[status], to: status },
        ],
      ];
    },
  );
  const talk = recent
    .toSorted((a, b) => b.minutesAgo - a.minutesAgo)
    .map((said): Moment => {
      const event = stored(said, !said.stranger);
      return [
        said.minutesAgo,
        [event, { type: "trigger.evaluated", trigger: event.envelope.id, by: "rule", decisions: [] }],
      ];
    });
  const { allowed, addressed, background, handedBackBy } = message;
  const last = stored(message, allowed, { overheard: !addressed, investigable: !addressed && investigations });
  const reason = "It is not work for this ticket.";
  const present: Event[] = [
    ...memory.map((text, index): Event => ({
      type: "note.saved",
      note: { id: `N${index}`, text, specialist: null, status: "active", from: "" },
    })),
    ...advice.flatMap((text, index): Event[] => [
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
