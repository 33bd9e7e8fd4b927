import type { SpecialistCatalog } from "../domain/knowledge/specialist";
import type { OutputOffsets, RunningOutput } from "../domain/sessions/running-output";
import type { ChangedFile, CommitRange } from "../domain/tickets/worktree";
import type { BatchChecker } from "./batch-checker";
import type { MachineReports } from "./machine";
import type { RemoteRepository } from "./remote";

/** Gives the runtime access to the tickets' files, which are on one device or spread over a team's devices. */
export interface WorktreeHost {
  /** Lists what differs from the base now, committed or not. Returns undefined if the ticket has no worktree. */
  listChanges(ticket: string): Promise<ChangedFile[] | undefined>;
  /** The marker changes whenever one of the ticket's commands prints. */
  getOutputMarker(ticket: string): Promise<string>;
  readRunningOutput(ticket: string, offsets: OutputOffsets): Promise<RunningOutput[]>;
  /** Reads the person's checkout and never a worktree, since a Worker or a fork could write a worktree's files. */
  readSpecialists(): Promise<SpecialistCatalog>;
  /** Returns the values in the worktrees' files that must not be shown. `readSecrets` reads those files again first. */
  getKnownSecrets(): string[];
  readSecrets(): Promise<string[]>;
  readonly branches: TicketBranches;
  readonly batches: BatchChecker;
  /** Absent on a hub, whose devices each have their own machine. */
  readonly machine?: MachineReports;
  /** The remote is reached from the clone that has the ticket. */
  openRemote(name: string, signal: AbortSignal, ticket: string): RemoteRepository;
}

/** Works on the files of tickets whose Workers are not running. */
export interface TicketBranches {
  /** Deletes the ticket's home folder, at the latest when its run ends. Absent in a team, which has no outside agents. */
  eraseHome?(ticket: string): Promise<void>;
  /** Also commits a person's own edits. Returns the branch's tip, or undefined if the ticket has no branch. */
  commitWorktree(ticket: string): Promise<string | undefined>;
  listChanges(range: CommitRange): Promise<ChangedFile[]>;
  readPatch(range: CommitRange): Promise<Buffer>;
  readFile(range: CommitRange, side: "base" | "result", path: string): Promise<Buffer>;
  findConflicts(range: CommitRange, olderRange: CommitRange): Promise<string[]>;
  /** Makes a git pack of the commits in `want` from the ticket's clone, for a clone that has the commits in `have`. */
  pack(ticket: string, want: string[], have: string[]): Promise<Buffer>;
  unpack(ticket: string, pack: Buffer): Promise<void>;
  /** Returns the bytes used by each ticket that has files, and by the package cache. */
  measureDiskUsage(): Promise<{ tickets: Record<string, number>; cache: number }>;
  /**
   * Deletes the ticket's worktree and folders. If the branch is kept, the next run makes them again. An archived branch
   * is deleted, but `restore` can bring it back for `UNDO_PERIOD_DAYS`.
   */
  remove(ticket: string, branch: "keep" | "archive" | "delete"): Promise<void>;
  restore(ticket: string): Promise<void>;
  /** Looks up one of the person's own branches, in the clone that has the ticket. */
  findBranchTip(ticket: string, branch: string): Promise<string | undefined>;
  clearCache(): Promise<void>;
}
