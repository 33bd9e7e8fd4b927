import * as z from "zod";
import { Approval } from "./approval";
import { Errand } from "./errand";
import { Reproduction } from "./evidence";
import type { Remote } from "./forge";
import { ToolSpec } from "./model";
import type { OutputOffsets, RunningOutput } from "./running-output";
import type { DeviceEntry } from "./session";
import type { Roster } from "./specialist";
import { Base, type ChangedFile, Worktree } from "./worktree";

/** The job of the set-up command. All of a ticket's agents share it. */
export const SET_UP_JOB = "set-up";

/** It names a file. */
const job = z.string().regex(/^[\w-]+$/);
const [call, path, text] = [z.string(), z.string(), z.string()];
const count = z.number().optional();
const approvals = z.array(Approval);

const Command = z.object({
  job,
  command: text,
  /** Those that it says it needs. */
  hosts: z.array(z.string()).optional(),
  approvals,
  /** A person has allowed this very command. */
  allowed: z.boolean().optional(),
});
export type Command = z.infer<typeof Command>;

/** What lets commands run in scratch checkouts. */
const Consent = z.object({
  approvals,
  /** The commands that a person has allowed, and those that they have denied. */
  allowed: z.array(text),
  denied: z.array(text),
  /** A run from before this time does not count, since a person has asked for the checks again. */
  notBefore: z.number(),
});
export type Consent = z.infer<typeof Consent>;

export const DeviceCall = z.discriminatedUnion("op", [
  z.object({ op: z.literal("read"), call, path, offset: count, limit: count }),
  z.object({ op: z.literal("write"), call, path, content: text }),
  z.object({ op: z.literal("edit"), call, path, old: text, new: text, all: z.boolean().optional() }),
  z.object({ op: z.literal("search"), call, pattern: text, glob: text.optional() }),
  Command.extend({ op: z.literal("start"), call }),
  /** Output from `offset` on, after ending the job for `stop`. With no `call` to answer, it becomes a note. */
  z.object({ op: z.enum(["look", "stop"]), call: call.optional(), job, offset: z.number() }),
  z.object({
    op: z.literal("lookUp"),
    call,
    path,
    symbol: text,
    line: count,
    find: z.enum(["definition", "references"]),
  }),
  z.object({ op: z.literal("fetch"), call, url: text, approvals }),
  z.object({ op: z.literal("mcp"), call, tool: text, input: z.record(z.string(), z.unknown()) }),
  /** Ends the jobs, records the files, and runs a command that should fail on a copy of them. */
  Consent.extend({ op: z.literal("reproduce"), call, command: text }),
  /** Ends the jobs and commits the work. `since` is the commit of the last result. */
  z.object({ op: z.literal("commit"), message: text, since: z.hex().optional() }),
  /** Takes the verification of a commit on to its next check, or to its verdict. */
  Consent.extend({
    op: z.literal("verify"),
    commit: z.hex(),
    request: text,
    own: z.array(text),
    reproduction: Reproduction.optional(),
    conflicts: z.array(path),
    waived: z.array(text),
    /** Whether a failure would go back to the model. */
    mayReturn: z.boolean(),
  }),
  /** Runs the set-up to its end, with the network even if the ticket is offline. */
  Command.extend({ op: z.literal("setUp") }),
  /** It can be repeated. */
  z.object({ op: z.literal("restack"), errand: Errand }),
]);
export type DeviceCall = z.infer<typeof DeviceCall>;

type Call<Op extends DeviceCall["op"]> = Extract<DeviceCall, { op: Op }>;
export type FileCall = Call<"read" | "write" | "edit" | "search">;
export type WatchCall = Call<"look" | "stop">;
export type LookUpCall = Call<"lookUp">;
export type FetchCall = Call<"fetch">;
export type McpCall = Call<"mcp">;
export type ReproduceCall = Call<"reproduce">;
export type CommitCall = Call<"commit">;
export type VerifyCall = Call<"verify">;
export type ToolDeviceCall = Exclude<DeviceCall, Call<"commit" | "verify" | "setUp" | "restack">>;

export const Preparation = z.object({
  worktree: Worktree,
  /** It has just been made. */
  fresh: z.boolean(),
  warnings: z.array(z.string()),
  /** What a Worker should know of this machine and this project before its first step. */
  briefing: z.string(),
  setUp: z.string().optional(),
  tools: z.array(ToolSpec),
});
export type Preparation = z.infer<typeof Preparation>;

/** Where a Worker's files and commands are. It enforces its own limits, whatever a call says. */
export interface Device extends Holder {
  /**
   * Makes the ticket's worktree unless it is there. With no base, it starts from the checkout as it is now.
   * While it is `offline`, its calls reach no host and no MCP server, and need the sandbox.
   */
  prepare(ticket: string, base: Base | null, signal: AbortSignal, offline?: boolean): Promise<Preparation>;
  /**
   * Returns the session entry that records the outcome, or that asks for an approval which the call lacks.
   * A tool's failure is an outcome; a commit's rejects.
   */
  run(ticket: string, call: DeviceCall, signal: AbortSignal): Promise<DeviceEntry>;
  isLive(ticket: string, job: string): boolean;
  jobEnd(ticket: string, job: string): Promise<void>;
  /** Resolves once every process of the ticket is gone. */
  endJobs(ticket: string): Promise<void>;
}

/** What the owner asks of whatever holds the tickets' files: one device, or all of a team's. */
export interface Holder {
  /** What differs from the base just now, committed or not. Undefined if it has no worktree. */
  changes(ticket: string): Promise<ChangedFile[] | undefined>;
  /** A mark that changes whenever one of the ticket's commands prints. */
  printed(ticket: string): Promise<string>;
  /** What its running commands and checks have printed since those offsets. */
  output(ticket: string, offsets: OutputOffsets): Promise<RunningOutput[]>;
  /** As the person's checkout has them now. A worktree's are never read, since a Worker or a fork could write those. */
  roster(): Promise<Roster>;
  /** Values in the worktrees' files that must not be shown. */
  secrets(): string[];
  /** The same, after reading those files again. */
  readSecrets(): Promise<string[]>;
  readonly branches: Branches;
  /** As the clone that has this ticket reaches it. */
  remote(name: string, signal: AbortSignal, ticket: string): Remote;
}

/** What a ticket changed: the difference between two commits. */
export const Span = z.object({ ticket: z.hex().min(1), base: Base, commit: z.hex() });
export type Span = z.infer<typeof Span>;

/** The files of tickets that are at rest. */
export interface Branches {
  /** Commits what is in the worktree, a person's own edits too, and returns the tip. Undefined if it has none. */
  save(ticket: string): Promise<string | undefined>;
  patch(span: Span): Promise<Buffer>;
  /** A file's bytes at one end of a span. */
  file(span: Span, side: "base" | "result", path: string): Promise<Buffer>;
  /** The files in which a span conflicts with an older one. */
  conflicts(one: Span, other: Span): Promise<string[]>;
  /** A git pack of the commits that are wanted, from the ticket's clone, for a clone that has the others. */
  pack(ticket: string, want: string[], have: string[]): Promise<Buffer>;
  unpack(ticket: string, pack: Buffer): Promise<void>;
  /** Bytes for each ticket that has any, and for the package cache. */
  usage(): Promise<{ tickets: Record<string, number>; cache: number }>;
  /**
   * Deletes its worktree and folders. With its branch kept, the next run makes them again. An archived branch is
   * deleted too, but its commits stay for `KEEP_DAYS`.
   */
  remove(ticket: string, branch: "keep" | "archive" | "delete"): Promise<void>;
  /** Makes an archived branch again. */
  restore(ticket: string): Promise<void>;
  /** The commit of one of the person's branches, in the clone that has the ticket. */
  tip(ticket: string, branch: string): Promise<string | undefined>;
  clearCache(): Promise<void>;
}

/** Tools that other programs provide. */
export interface Toolbox {
  list(): Promise<{ tools: ToolSpec[]; warnings: string[] }>;
  /** Rejects if the tool fails. */
  call(call: McpCall, signal: AbortSignal): Promise<string>;
}
