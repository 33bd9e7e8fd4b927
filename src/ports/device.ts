import type { DeviceCall, PreparedWorktree } from "../domain/sessions/device-call";
import type { DeviceEntry } from "../domain/sessions/entry";
import type { Base } from "../domain/tickets/worktree";
import type { AgentAssignment, OutsideAgent } from "./outside-agent";
import type { WorktreeHost } from "./worktree-host";

/** A device holds a Worker's files and runs its commands. It enforces its own limits, whatever a call asks for. */
export interface Device extends WorktreeHost {
  /**
   * Makes the ticket's worktree if it is missing. With no base, the worktree starts from the checkout as it is now.
   * An untrusted ticket's calls reach no host and no MCP server, and run only in the sandbox.
   */
  prepare(ticket: string, base: Base | null, signal: AbortSignal, untrusted?: boolean): Promise<PreparedWorktree>;
  /**
   * Returns the session entry that records the outcome, or that asks for an approval which the call lacks.
   * A tool that fails still gives an entry, but a commit that fails rejects.
   */
  run(ticket: string, call: DeviceCall, signal: AbortSignal): Promise<DeviceEntry>;
  /** Returns the outside agent for this run of the ticket, and does not start it yet. `endJobs` ends it. */
  openAgent(assignment: AgentAssignment): OutsideAgent;
  isJobRunning(ticket: string, job: string): boolean;
  waitForJobEnd(ticket: string, job: string): Promise<void>;
  /** Resolves once every process of the ticket is gone. */
  endJobs(ticket: string): Promise<void>;
}
