import type { Entry, EntryOf } from "./session";
import type { Base, ChangedFile } from "./worktree";

export type FileCall =
  | { op: "read"; call: string; path: string; offset?: number; limit?: number }
  | { op: "write"; call: string; path: string; content: string }
  | { op: "edit"; call: string; path: string; old: string; new: string; all?: boolean }
  | { op: "search"; call: string; pattern: string; glob?: string };

export type JobCall =
  | { op: "start"; call: string; job: string; command: string }
  /** Output from `offset` on. With no `call` to answer, it becomes a note. */
  | { op: "look"; call?: string; job: string; offset: number }
  | { op: "stop"; call: string; job: string; offset: number };

/** Ends the jobs and commits the work. `since` is the commit of the last result. */
export interface CommitCall {
  op: "commit";
  message: string;
  since?: string;
}

export type DeviceCall = FileCall | JobCall | CommitCall;

/** Where a Worker's files and commands are. */
export interface Device {
  /** Makes the ticket's worktree unless it is there. With no base, it starts from the checkout as it is now. */
  prepare(ticket: string, base: Base | null, signal: AbortSignal): Promise<EntryOf<"prepared">>;
  /** Returns the session entry that records the outcome. A tool's failure is an outcome; a commit's rejects. */
  run(ticket: string, call: DeviceCall, signal: AbortSignal): Promise<Entry>;
  isLive(ticket: string, job: string): boolean;
  jobEnd(ticket: string, job: string): Promise<void>;
  /** Resolves once every process of the ticket is gone. */
  endJobs(ticket: string): Promise<void>;
  /** What differs from the base just now, committed or not. */
  changes(ticket: string): Promise<ChangedFile[]>;
}
