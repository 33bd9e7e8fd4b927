import type {
  AddChangesCall,
  AddChangesOutcome,
  CheckBatchCall,
  CheckBatchOutcome,
} from "../domain/merging/queue-checks";

/** Puts the merge queue's batches together and checks them, on the device that has their tickets. */
export interface BatchChecker {
  hasCommit(ticket: string, commit: string): Promise<boolean>;
  /** Makes a commit that has a ticket's own changes on top of `onto`. A conflict only in lockfiles is settled. */
  addChanges(call: AddChangesCall, signal: AbortSignal): Promise<AddChangesOutcome>;
  check(call: CheckBatchCall, signal: AbortSignal): Promise<CheckBatchOutcome>;
  /** Keeps a batch's commit from git's pruning, until one of its tickets closes or is in another batch. */
  keep(tickets: string[], commit: string): Promise<void>;
}
