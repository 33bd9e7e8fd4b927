import type { DeviceCall, PreparedWorktree } from "../domain/sessions/device-call";
import type { DeviceEntry } from "../domain/sessions/entry";
import type { Base } from "../domain/tickets/worktree";
import type { WorktreeHost } from "./worktree-host";

/** Where a Worker's files and commands are. It enforces its own limits, whatever a call says. */
export interface Device extends WorktreeHost {
  /**
   * Makes the ticket's worktree unless it is there. With no base, it starts from the checkout as it is now.
   * While it is `offline`, its calls reach no host and no MCP server, and need the sandbox.
   */
  prepare(ticket: string, base: Base | null, signal: AbortSignal, offline?: boolean): Promise<PreparedWorktree>;
  /**
   * Returns the session entry that records the outcome, or that asks for an approval which the call lacks.
   * A tool's failure is an outcome; a commit's rejects.
   */
  run(ticket: string, call: DeviceCall, signal: AbortSignal): Promise<DeviceEntry>;
  isJobRunning(ticket: string, job: string): boolean;
  waitForJobEnd(ticket: string, job: string): Promise<void>;
  /** Resolves once every process of the ticket is gone. */
  endJobs(ticket: string): Promise<void>;
}
