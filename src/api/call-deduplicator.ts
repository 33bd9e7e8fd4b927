import * as z from "zod";
import { type JournalEvent, JournalRecord } from "../domain/event";
import { UserError } from "../lib/errors";
import type { Journal } from "../store/journal";
import { apiMethods, type MethodName } from "./methods";

/** Carrying these out again changes nothing, and most of them wait for something that follows their record. */
const IDEMPOTENT_METHODS: MethodName[] = ["send", "stop", "publish", "erase", "erasure", "retry", "retire"];

/** The id travels inside the input, where an owner of an earlier release ignores it. */
const InputWithCallId = z.looseObject({ _call: z.uuid() });

/** Marks an input, so that the owner recognises the call if it is sent again after a lost connection. */
export function withCallId<T extends object>(name: MethodName, input: T, id: string): T {
  return IDEMPOTENT_METHODS.includes(name) ? input : { ...input, _call: id };
}

/** Carries out each call once, however often it is sent. One instance serves all of an owner's connections. */
export class CallDeduplicator {
  private readonly running = new Map<string, Promise<unknown>>();

  constructor(private readonly journal: Journal) {}

  /** `carryOut` must put the call's id on each record that it writes. */
  runOnce(
    name: MethodName,
    given: unknown,
    carryOut: (input: unknown, call?: string) => Promise<unknown>,
  ): Promise<unknown> {
    const identified = InputWithCallId.safeParse(given);
    if (!identified.success) return carryOut(given);
    const { _call: id, ...input } = identified.data;
    const running = this.running.get(id);
    if (running) return running;
    const recorded = this.journal.view.calls.find(id);
    if (recorded) return this.recordedAnswer(name, input, recorded.position);
    const answer = carryOut(input, id).finally(() => this.running.delete(id));
    this.running.set(id, answer);
    return answer;
  }

  private async recordedAnswer(name: MethodName, input: Record<string, unknown>, position: number): Promise<unknown> {
    const { view } = this.journal;
    const [record] = await this.journal.readRecords(position, position + 1);
    const { events } = JournalRecord.parse(record);
    if (name === "take")
      return events.flatMap((event) => (event.type === "reply.delivered" ? view.replies.get(event.reply) : []));
    if (name === "withdraw")
      return events.flatMap((event) => (event.type === "trigger.evaluated" ? event.trigger : []));
    const candidates = [
      null,
      typeof input.ticket === "string" && view.tickets.getByPrefix(input.ticket),
      ...events.map((event) => this.subjectOf(event)),
    ];
    const answer = candidates.find((candidate) => apiMethods[name].output.safeParse(candidate).success);
    if (answer !== undefined) return answer;
    throw new UserError(
      `"${name}" has been carried out, but its answer was lost with the connection. Do not repeat it.`,
    );
  }

  private subjectOf(event: JournalEvent): unknown {
    const { view } = this.journal;
    if (event.type === "note.saved") return event.note;
    if (event.type === "draft.moved") return view.drafts.find(event.draft);
    if (event.type !== "note.forgotten") return undefined;
    const forgotten = view.undoable.latest(event.note);
    return forgotten?.action.kind === "forget" ? forgotten.action.note : undefined;
  }
}
