import * as z from "zod";
import { describeZodError, UserError } from "../../lib/errors";
import { PageRequest } from "../browser/page-request";
import { MAX_JPEG_LENGTH } from "../browser/visit";
import { RecordVersion } from "../event";
import { RememberedNote } from "../knowledge/note";
import { Attachment } from "../messages/attachment";
import { Review } from "../review/review";
import { Permission } from "../tickets/approval";
import { Need } from "../tickets/need";
import { RebaseRequest } from "../tickets/rebase-request";
import { ChangedFile, Worktree } from "../tickets/worktree";
import { CheckWithOutput, FullEvidence, NameList, Reproduction } from "../verification/evidence";
import { Completion, ToolSpec } from "./model";
import { Spend } from "./spend";

const BilledCall = z.object({ model: z.string(), spend: Spend });
export type BilledCall = z.infer<typeof BilledCall>;

function ofKind<K extends string, S extends z.ZodRawShape>(
  kind: K,
  shape: S,
): z.ZodObject<{ kind: z.ZodLiteral<K> } & S> {
  return z.object({ kind: z.literal(kind), ...shape });
}

/** An effect is something that a tool call asks the runtime to do. */
export const ToolEffect = z.discriminatedUnion("kind", [
  ofKind("report", { text: z.string() }),
  ofKind("ask", { question: z.string(), options: z.array(z.string()).optional() }),
  ofKind("handBack", { trigger: z.string(), reason: z.string() }),
  ofKind("remember", { text: z.string(), trigger: z.string().optional(), forTeam: z.boolean().optional() }),
  ofKind("handOver", { specialist: z.string(), task: z.string(), after: z.boolean().optional() }),
  ofKind("delegate", { subAgent: z.string(), task: z.string() }),
  ofKind("finish", {
    summary: z.string().optional(),
    details: z.string().optional(),
    check: z.string().optional(),
    pages: z.array(PageRequest).optional(),
  }),
]);
export type ToolEffect = z.infer<typeof ToolEffect>;

/** The model has seen a job's output up to `offset`. A `lost` job died with its sandbox or its host process. */
export const JobProgress = z.object({
  id: z.string(),
  offset: z.number(),
  ended: z.boolean(),
  lost: z.boolean().optional(),
});
export type JobProgress = z.infer<typeof JobProgress>;

/** Says how the model's history is made smaller. The entries stay in the log, where `recall` finds them. */
export const Compaction = z.object({
  /** Steps before this position are cut short or, if there is a `summary`, replaced by it. */
  before: z.number(),
  summary: z.string().optional(),
  /** Each later result is cut to this many characters. As a last resort, `messageLimit` cuts people's messages too. */
  resultLimit: z.number().optional(),
  messageLimit: z.number().optional(),
});
export type Compaction = z.infer<typeof Compaction>;

export const InboxMessage = z.object({
  evaluation: z.number(),
  trigger: z.string(),
  from: z.string(),
  text: z.string(),
  /** The Worker may hand the message back: it is not the ticket's own request, and was not handed back before. */
  returnable: z.boolean(),
  pictures: z.array(Attachment).optional(),
});
export type InboxMessage = z.infer<typeof InboxMessage>;

/** A session is a list of these entries. The Worker's state, and all that its model sees, are built from them. */
export const SessionEntry = z.discriminatedUnion("kind", [
  /** `setUp` is the command to run before the model's first command. */
  ofKind("system", {
    text: z.string(),
    setUp: z.string().optional(),
    planFirst: z.boolean().optional(),
    /** The Worker may hand work over to these specialists. */
    colleagues: z.array(z.string()).optional(),
    /** A Reviewer reads this commit. */
    commit: z.hex().optional(),
  }),
  /** Records how the memory has changed since the model was last told about it. */
  ofKind("memory", { notes: z.array(RememberedNote), forgotten: z.array(z.string()) }),
  /** The MCP servers offer these tools from this entry on, and the device has a browser or none. */
  ofKind("tools", { tools: z.array(ToolSpec), hasBrowser: z.boolean().optional() }),
  ofKind("message", { ...InboxMessage.shape, scope: z.string().optional() }),
  /** The runtime tells the model about a job, a `withdrawn` trigger, a `finding`, a new `model`, or something else. */
  ofKind("note", {
    text: z.string(),
    job: JobProgress.optional(),
    withdrawn: z.string().optional(),
    finding: z.number().optional(),
    model: z.string().optional(),
    /** The note tells of the ticket's latest take-over, which has this number. */
    takeOver: z.number().optional(),
    /** The note sends finished work back, for the Worker to name the pages that show it. */
    asksForPages: z.boolean().optional(),
    /** A Reviewer is shown these pictures of the result. */
    pictures: z.array(Attachment).optional(),
  }),
  /** A `fresh` worktree has not been set up yet. With `takesPictures`, `finish` accepts pages of the site. */
  ofKind("prepared", {
    worktree: Worktree,
    warnings: z.array(z.string()),
    fresh: z.boolean(),
    takesPictures: z.boolean().optional(),
  }),
  /** With `hasWrittenCall`, the text is a tool call that the server did not parse, and so is no answer. */
  ofKind("completion", {
    ...Completion.shape,
    hasWrittenCall: z.boolean().optional(),
    /** The outside agent that `model` names has said this, and runs these calls itself. */
    isObserved: z.boolean().optional(),
  }),
  /** An outside agent has been sent all the news so far. `session` is its own id of its session. */
  ofKind("prompted", { agent: z.string(), session: z.string(), joinsTurn: z.boolean().optional() }),
  /** An outside agent has ended its turn without `finish`, so its last `text` is the summary. */
  ofKind("turnEnded", { text: z.string() }),
  ofKind("started", { call: z.string(), job: z.string() }),
  ofKind("result", {
    call: z.string(),
    /** A `refused` call never ran. An `unknown` call was interrupted, and may have run. */
    outcome: z.enum(["ok", "error", "refused", "unknown"]),
    text: z.string(),
    job: JobProgress.optional(),
    effect: ToolEffect.optional(),
    /** The command needed these hosts, and the sandbox blocked them. */
    wanted: z.array(z.string()).optional(),
    reproduction: Reproduction.optional(),
    /** A JPEG of the browser's window, in base64. It is part of the session, and so is exported and erased with it. */
    screenshot: z.string().max(MAX_JPEG_LENGTH).optional(),
  }),
  /** The Worker asks for a permission, and nothing runs until a person has decided. */
  ofKind("asked", { permission: Permission }),
  /** With `retry`, nothing is allowed or denied, and the sandbox is tried again. */
  ofKind("answered", { allowed: z.boolean(), retry: z.boolean().optional() }),
  /** The ticket waits for an approval or a budget, perhaps on a sub-agent's behalf. */
  ofKind("paused", { need: Need }),
  /** The provider has refused a request of about this size as too large. */
  ofKind("overflowed", { tokens: z.number() }),
  ofKind("compacted", { ...Compaction.shape, call: BilledCall.optional() }),
  /** The Worker has finished: its jobs are ended, and `files` differ from the base. */
  ofKind("committed", {
    commit: z.string(),
    files: z.array(ChangedFile),
    changed: z.boolean(),
    /** The commit cannot hold these changes inside submodules. */
    leftOut: NameList.optional(),
    /** Lists the person's verify commands. */
    verify: z.array(z.string()),
    /** Identifies the changes, whatever their base. A commit with no files has none, and gets no review. */
    patchId: z.hex().optional(),
  }),
  ofKind("checked", CheckWithOutput.shape),
  /** The checks are over. With a `complaint`, the work goes back to the model. */
  ofKind("judged", { evidence: FullEvidence, complaint: z.string().optional() }),
  ofKind("reviewStarted", { subAgent: z.string() }),
  /** Ends a Reviewer's session, and settles the review in the Worker's. With a `complaint`, the work goes back. */
  ofKind("reviewed", { review: Review.optional(), complaint: z.string().optional(), call: BilledCall.optional() }),
  /** The checks or the review ended early. For changed `files` they start again, and for `news` the model is called. */
  ofKind("abandoned", { because: z.enum(["files", "news"]) }),
  ofKind("errand", { errand: RebaseRequest }),
  /** The rebased files are in the worktree, with markers in `conflicts`. `moved` means that the base changed. */
  ofKind("restacked", { conflicts: z.array(z.string()), moved: z.boolean() }),
  ofKind("blocked", { problem: z.string() }),
  ofKind("failed", { reason: z.string(), call: BilledCall.optional() }),
]);
export type SessionEntry = z.infer<typeof SessionEntry>;
export type EntryOf<K extends SessionEntry["kind"]> = Extract<SessionEntry, { kind: K }>;

/** A device may answer only with these kinds of entry, so it cannot speak for a person, a model or the runtime. */
export const DEVICE_ENTRY_KINDS = [
  "result",
  "started",
  "note",
  "asked",
  "committed",
  "checked",
  "judged",
  "abandoned",
  "restacked",
] as const;
export type DeviceEntry = EntryOf<(typeof DEVICE_ENTRY_KINDS)[number]>;

export const SessionRecord = z.object({ v: RecordVersion, at: z.number() }).and(SessionEntry);
export type SessionRecord = z.infer<typeof SessionRecord>;

interface ReadableLog {
  read(from: number, to: number): Promise<unknown[]>;
}

export async function readSessionRecords(log: ReadableLog, from: number, to: number): Promise<SessionRecord[]> {
  return (await log.read(from, to)).map((record, index) => {
    const parsed = SessionRecord.safeParse(record);
    if (parsed.success) return parsed.data;
    throw new UserError(
      `Entry ${from + index} of the session was not written by this version of Superagent (${describeZodError(parsed.error)}). Update Superagent.`,
    );
  });
}
