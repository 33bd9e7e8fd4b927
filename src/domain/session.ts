import * as z from "zod";
import { STORE_VERSION } from "./event";
import type { Log } from "./log";
import { Completion } from "./model";
import { describeIssues, Refusal } from "./refusal";
import { ChangedFile, Worktree } from "./worktree";

/** What a tool call asks of the runtime. */
export const Effect = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("report"), text: z.string() }),
  z.object({ kind: z.literal("ask"), question: z.string(), options: z.array(z.string()).optional() }),
  z.object({ kind: z.literal("handBack"), trigger: z.string(), reason: z.string() }),
  z.object({ kind: z.literal("finish"), summary: z.string().optional(), details: z.string().optional() }),
]);
export type Effect = z.infer<typeof Effect>;

/** How much of a job's output the model has seen. */
const JobMark = z.object({ id: z.string(), offset: z.number(), ended: z.boolean() });

/** A person's message in a Worker's inbox. */
export const Delivery = z.object({
  evaluation: z.number(),
  trigger: z.string(),
  from: z.string(),
  text: z.string(),
  /** It is neither the ticket's own request, nor one that was handed back before. */
  returnable: z.boolean(),
});
export type Delivery = z.infer<typeof Delivery>;

export const Entry = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("system"), text: z.string() }),
  z.object({ kind: z.literal("message"), ...Delivery.shape, scope: z.string().optional() }),
  /** The runtime speaks to the model. */
  z.object({ kind: z.literal("note"), text: z.string(), job: JobMark.optional() }),
  z.object({ kind: z.literal("prepared"), worktree: Worktree, shell: z.string(), warnings: z.array(z.string()) }),
  z.object({ kind: z.literal("completion"), ...Completion.shape }),
  z.object({ kind: z.literal("started"), call: z.string(), job: z.string() }),
  z.object({
    kind: z.literal("result"),
    call: z.string(),
    /** `refused` never ran. `unknown` may have run: the Worker was interrupted. */
    outcome: z.enum(["ok", "error", "refused", "unknown"]),
    text: z.string(),
    job: JobMark.optional(),
    effect: Effect.optional(),
  }),
  /** The Worker has finished: its jobs are ended, and `files` differ from the base. */
  z.object({ kind: z.literal("committed"), commit: z.string(), files: z.array(ChangedFile), changed: z.boolean() }),
  z.object({ kind: z.literal("blocked"), problem: z.string() }),
  z.object({ kind: z.literal("failed"), reason: z.string() }),
]);
export type Entry = z.infer<typeof Entry>;
export type EntryOf<K extends Entry["kind"]> = Extract<Entry, { kind: K }>;

export const SessionRecord = z.object({ v: z.literal(STORE_VERSION), at: z.number() }).and(Entry);
export type SessionRecord = z.infer<typeof SessionRecord>;

export async function readSession(log: Log, from: number, to: number): Promise<SessionRecord[]> {
  return (await log.read(from, to)).map((record, index) => {
    const parsed = SessionRecord.safeParse(record);
    if (parsed.success) return parsed.data;
    throw new Refusal(
      `Entry ${from + index} of the session was not written by this version of Superagent (${describeIssues(parsed.error)}). Update Superagent.`,
    );
  });
}
