import * as z from "zod";
import { type JournalEvent, JournalRecord } from "../domain/event";
import { UserError } from "../lib/errors";
import type { Journal } from "../store/journal";
import { apiMethods, type MethodName } from "./methods";

/** These methods get no call id: repeating one changes nothing, and most wait for something after their record. */
const IDEMPOTENT_METHODS: MethodName[] = ["send", "stop", "publish", "erase", "erasure", "retry", "retire", "enqueue"];

/** A call's id travels inside the input, where an owner of an earlier release ignores it. */
const InputWithCallId = z.looseObject({ _call: z.uuid() });

/** Runs a method. Each journal record that the method writes must carry `callId`. */
type MethodRunner = (input: unknown, callId?: string) => Promise<unknown>;

/** Marks an input, so that the owner recognises the call if it is sent again after a lost connection. */
export function withCallId<T extends object>(name: MethodName, input: T, id: string): T {
  return IDEMPOTENT_METHODS.includes(name) ? input : { ...input, _call: id };
}

/** Carries out each call once, however often it is sent. One instance serves all of an owner's connections. */
export class CallDeduplicator {
  private readonly running = new Map<string, Promise<unknown>>();

  constructor(private readonly journal: Journal) {}

  runOnce(name: MethodName, rawInput: unknown, run: MethodRunner): Promise<unknown> {
    const identified = InputWithCallId.safeParse(rawInput);
    if (!identified.success) return run(rawInput);
    const { _call: id, ...input } = identified.data;
    const running = this.running.get(id);
    if (running) return running;
    const recorded = this.journal.view.calls.find(id);
    if (recorded) return this.rebuildAnswer(name, input, recorded.position);
    const answer = run(input, id).finally(() => this.running.delete(id));
    this.running.set(id, answer);
    return answer;
  }

  /** The journal stores no answers, so this works out a call's answer from the record that the call caused. */
  private async rebuildAnswer(name: MethodName, input: Record<string, unknown>, position: number): Promise<unknown> {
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
      ...events.map((event) => this.findNoteOrDraft(event)),
    ];
    const answer = candidates.find((candidate) => apiMethods[name].output.safeParse(candidate).success);
    if (answer !== undefined) return answer;
    throw new UserError(`"${name}" was carried out, but its answer was lost with the connection. Do not repeat it.`);
  }

  private findNoteOrDraft(event: JournalEvent): unknown {
    const { view } = this.journal;
    if (event.type === "note.saved") return event.note;
    if (event.type === "draft.moved") return view.drafts.find(event.draft);
    if (event.type !== "note.forgotten") return undefined;
    const forgotten = view.undoable.latest(event.note);
    return forgotten?.action.kind === "forget" ? forgotten.action.note : undefined;
  }
}
