import type { Attachment } from "../domain/messages/attachment";
import type { BilledCall, EntryOf, SessionEntry } from "../domain/sessions/entry";
import type { ToolSpec } from "../domain/sessions/model";
import type { Approval, Permission } from "../domain/tickets/approval";
import type { Need } from "../domain/tickets/need";

/** What one run of a ticket gives its outside agent. */
export interface AgentAssignment {
  ticket: string;
  name: string;
  /** The ticket or its specialist names this model. */
  model: string | undefined;
  findBudgetNeed(): Promise<Need | undefined>;
  recordSpend(call: BilledCall): Promise<void>;
  readPicture(id: string): Promise<Buffer>;
}

export interface AgentStart {
  /** The agent's own id of the session to load, if it can. */
  session: string | undefined;
  /** The runtime's tools that the agent may call. */
  tools: ToolSpec[];
  approvals: Approval[];
}

export interface AgentPrompt {
  text: string;
  pictures: Attachment[];
}

/** Another maker's coding agent, for one run of a ticket. Its program ends whenever the ticket's jobs do. */
export interface OutsideAgent {
  readonly name: string;
  /** Undefined while the program is not running. */
  readonly running: RunningAgent | undefined;
  /** Opens the sandbox to the approved hosts, and returns the permission that the program still lacks, if any. */
  applyApprovals(approvals: Approval[], signal: AbortSignal): Promise<Permission | undefined>;
  /** Rejects with a `UserError` if the program is missing or cannot open a session. */
  start(start: AgentStart, signal: AbortSignal): Promise<RunningAgent>;
}

export interface RunningAgent {
  /** The agent's own id of its session. */
  readonly session: string;
  /** The agent has loaded the session that it was asked for, and so knows what it did there. */
  readonly isLoaded: boolean;
  readonly isInTurn: boolean;
  /** What the agent has said since its last step. */
  readonly closingText: string;
  /** Some agents take no prompt during a turn. */
  readonly acceptsPrompt: boolean;
  prompt(prompt: AgentPrompt): Promise<void>;
  /** Answers a call of one of the runtime's tools. It does nothing if the call has been answered. */
  answer(result: EntryOf<"result">): void;
  /** Returns what has happened since the last time, up to the first entry that the Worker must act on. */
  takeEntries(): SessionEntry[];
  waitForEntries(signal: AbortSignal): Promise<void>;
  /** Gives the agent a moment to end its turn and save its session, and returns its last steps. */
  awaitTurnEnd(signal: AbortSignal): Promise<SessionEntry[]>;
}
