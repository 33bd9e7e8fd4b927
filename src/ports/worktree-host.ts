import type { SpecialistCatalog } from "../domain/knowledge/specialist";
import type { OutputOffsets, RunningOutput } from "../domain/sessions/running-output";
import type { ChangedFile, CommitRange } from "../domain/tickets/worktree";
import type { RemoteRepository } from "./remote";

/** What the owner asks of whatever holds the tickets' files: one device, or all of a team's. */
export interface WorktreeHost {
  /** What differs from the base just now, committed or not. Undefined if it has no worktree. */
  listChanges(ticket: string): Promise<ChangedFile[] | undefined>;
  /** A mark that changes whenever one of the ticket's commands prints. */
  getOutputMarker(ticket: string): Promise<string>;
  /** What its running commands and checks have printed since those offsets. */
  readRunningOutput(ticket: string, offsets: OutputOffsets): Promise<RunningOutput[]>;
  /** As the person's checkout has them now. A worktree's are never read, since a Worker or a fork could write those. */
  readSpecialists(): Promise<SpecialistCatalog>;
  /** Values in the worktrees' files that must not be shown. */
  getKnownSecrets(): string[];
  /** The same, after reading those files again. */
  readSecrets(): Promise<string[]>;
  readonly branches: TicketBranches;
  /** As the clone that has this ticket reaches it. */
  openRemote(name: string, signal: AbortSignal, ticket: string): RemoteRepository;
}

/** The files of tickets that are at rest. */
export interface TicketBranches {
  /** Commits what is in the worktree, a person's own edits too, and returns the tip. Undefined if it has none. */
  commitWorktree(ticket: string): Promise<string | undefined>;
  readPatch(span: CommitRange): Promise<Buffer>;
  /** A file's bytes at one end of a span. */
  readFile(span: CommitRange, side: "base" | "result", path: string): Promise<Buffer>;
  /** The files in which a span conflicts with an older one. */
  findConflicts(one: CommitRange, other: CommitRange): Promise<string[]>;
  /** A git pack of the commits that are wanted, from the ticket's clone, for a clone that has the others. */
  pack(ticket: string, want: string[], have: string[]): Promise<Buffer>;
  unpack(ticket: string, pack: Buffer): Promise<void>;
  /** Bytes for each ticket that has any, and for the package cache. */
  measureDiskUsage(): Promise<{ tickets: Record<string, number>; cache: number }>;
  /**
   * Deletes its worktree and folders. With its branch kept, the next run makes them again. An archived branch is
   * deleted too, but its commits stay for `KEEP_DAYS`.
   */
  remove(ticket: string, branch: "keep" | "archive" | "delete"): Promise<void>;
  /** Makes an archived branch again. */
  restore(ticket: string): Promise<void>;
  /** The commit of one of the person's branches, in the clone that has the ticket. */
  findBranchTip(ticket: string, branch: string): Promise<string | undefined>;
  clearCache(): Promise<void>;
}
