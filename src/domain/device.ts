import type { Approval } from "./approval";
import type { Errand } from "./errand";
import type { Check } from "./evidence";
import type { Remote } from "./forge";
import type { ToolSpec } from "./model";
import type { Entry } from "./session";
import type { Roster } from "./specialist";
import type { Base, ChangedFile, Worktree } from "./worktree";

/** The job of the set-up command. All of a ticket's agents share it. */
export const SET_UP_JOB = "set-up";

export type FileCall =
  | { op: "read"; call: string; path: string; offset?: number; limit?: number }
  | { op: "write"; call: string; path: string; content: string }
  | { op: "edit"; call: string; path: string; old: string; new: string; all?: boolean }
  | { op: "search"; call: string; pattern: string; glob?: string };

export interface StartCall {
  op: "start";
  call: string;
  job: string;
  command: string;
  /** Those that it says it needs. */
  hosts?: string[];
  approvals: Approval[];
  /** A person has allowed this very command. */
  allowed?: boolean;
}

/** Output from `offset` on, after ending the job for `stop`. With no `call` to answer, it becomes a note. */
export interface WatchCall {
  op: "look" | "stop";
  call?: string;
  job: string;
  offset: number;
}

export interface LookUpCall {
  op: "lookUp";
  call: string;
  path: string;
  symbol: string;
  line?: number;
  find: "definition" | "references";
}

export interface FetchCall {
  op: "fetch";
  call: string;
  url: string;
  approvals: Approval[];
}

export interface McpCall {
  op: "mcp";
  call: string;
  tool: string;
  input: Record<string, unknown>;
}

/** Ends the jobs and commits the work. `since` is the commit of the last result. */
export interface CommitCall {
  op: "commit";
  message: string;
  since?: string;
  /** The tree on which a reproduction failed. */
  reproducedOn?: string;
}

export type Command = Pick<StartCall, "job" | "command" | "hosts" | "approvals" | "allowed">;

/** Runs a command to its end on the files of `at`, or else of `commit`, and then puts those back. */
export interface CheckCall extends Command {
  op: "check";
  role: Check["role"];
  commit: string;
  /** `base`, or a tree. */
  at?: string;
  /** It may use the network though its ticket is offline. */
  online?: boolean;
}

/** Ends the jobs, records the files, and runs a command that should fail. */
export interface ReproduceCall extends Command {
  op: "reproduce";
  call: string;
}

/** It can be repeated. */
export interface RestackCall {
  op: "restack";
  errand: Errand;
}

export type ToolDeviceCall = FileCall | StartCall | WatchCall | LookUpCall | FetchCall | McpCall | ReproduceCall;
export type DeviceCall = ToolDeviceCall | CommitCall | CheckCall | RestackCall;

export interface Preparation {
  worktree: Worktree;
  /** It has just been made. */
  fresh: boolean;
  warnings: string[];
  /** What a Worker should know of this machine and this project before its first step. */
  briefing: string;
  setUp: string | undefined;
  tools: ToolSpec[];
}

/** Where a Worker's files and commands are. It enforces its own limits, whatever a call says. */
export interface Device {
  /**
   * Makes the ticket's worktree unless it is there. With no base, it starts from the checkout as it is now.
   * While it is `offline`, its calls reach no host and no MCP server, and need the sandbox.
   */
  prepare(ticket: string, base: Base | null, signal: AbortSignal, offline?: boolean): Promise<Preparation>;
  /**
   * Returns the session entry that records the outcome, or that asks for an approval which the call lacks.
   * A tool's failure is an outcome; a commit's rejects.
   */
  run(ticket: string, call: DeviceCall, signal: AbortSignal): Promise<Entry>;
  isLive(ticket: string, job: string): boolean;
  jobEnd(ticket: string, job: string): Promise<void>;
  /** Resolves once every process of the ticket is gone. */
  endJobs(ticket: string): Promise<void>;
  /** What differs from the base just now, committed or not. Undefined if it has no worktree. */
  changes(ticket: string): Promise<ChangedFile[] | undefined>;
  /** A mark that changes whenever one of the ticket's commands prints. */
  printed(ticket: string): Promise<string>;
  /** As the person's checkout has them now. A worktree's are never read, since a Worker or a fork could write those. */
  roster(): Promise<Roster>;
  /** Values in the worktrees' files that must not be shown. */
  secrets(): string[];
  /** The same, after reading those files again. */
  readSecrets(): Promise<string[]>;
  readonly branches: Branches;
  remote(name: string, signal: AbortSignal): Remote;
}

/** What a ticket changed: the difference between two commits. */
export interface Span {
  base: Base;
  commit: string;
}

/** The files of tickets that are at rest. */
export interface Branches {
  /** Commits what is in the worktree, a person's own edits too, and returns the tip. Undefined if it has none. */
  save(ticket: string): Promise<string | undefined>;
  patch(ticket: string, span: Span): Promise<Buffer>;
  /** A file's bytes at one end of a span. */
  file(ticket: string, span: Span, side: "base" | "result", path: string): Promise<Buffer>;
  /** The files in which a span conflicts with an older one. */
  conflicts(one: Span, other: Span): Promise<string[]>;
  /** Bytes for each ticket that has any, and for the package cache. */
  usage(): Promise<{ tickets: Record<string, number>; cache: number }>;
  /** Deletes its worktree and folders. With its branch kept, the next run makes them again. */
  remove(ticket: string, branch: "keep" | "delete"): Promise<void>;
  clearCache(): Promise<void>;
}

/** Tools that other programs provide. */
export interface Toolbox {
  list(): Promise<{ tools: ToolSpec[]; warnings: string[] }>;
  /** Rejects if the tool fails. */
  call(call: McpCall, signal: AbortSignal): Promise<string>;
}
