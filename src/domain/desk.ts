import type { Approval, Permission } from "./approval";
import type { Result } from "./evidence";
import type { Remembered } from "./memory";
import type { Spend } from "./model";
import type { Need } from "./need";
import type { RecallQuery } from "./recall";
import type { Delivery, Effect } from "./session";
import type { Ticket } from "./ticket";
import type { Base, ChangedFile, Worktree } from "./worktree";

export interface Finish {
  summary?: string;
  details?: string;
  files: ChangedFile[];
  /** The model has changed the files since the last result. */
  changed: boolean;
  /** Absent if the last result still stands. */
  result?: Pick<Result, "summary" | "evidence">;
}

/** What a session entry means for the journal. */
export type Proposal =
  | Exclude<Effect, { kind: "finish" | "ask" }>
  /** With `again`, the question was put before, and what has come since did not answer it. */
  | (Extract<Effect, { kind: "ask" }> & { again?: true })
  | ({ kind: "finish" } & Finish)
  | { kind: "rebased"; base: Base; absorbed?: string }
  | { kind: "prepared"; worktree: Worktree; warnings: string[] }
  | { kind: "spent"; model: string; spend: Spend }
  | { kind: "subAgentEnded"; subAgent: string }
  | { kind: "paused"; need: Need }
  | { kind: "blocked"; problem: string }
  | { kind: "failed"; reason: string };

export function comesToRest({ kind }: Proposal): boolean {
  return ["finish", "ask", "paused", "blocked", "failed"].includes(kind);
}

export interface Proposed {
  /** The length of the session up to and including the entry. Proposing a position twice has no effect. */
  position: number;
  /** The last evaluation that the Worker had read by then. */
  read: number;
  proposal: Proposal;
}

/** A Worker's access to the owner. */
export interface Desk {
  ticket(ticket: string): Promise<Ticket>;
  inbox(ticket: string, afterEvaluation: number): Promise<Delivery[]>;
  propose(ticket: string, session: string, proposals: Proposed[]): Promise<void>;
  approvals(): Promise<Approval[]>;
  /** Whether a person has allowed it, or undefined if nobody has said. */
  decision(need: string, ticket: string, permission: Permission): Promise<boolean | undefined>;
  /** The need that stands before another model call, if a budget is used up. */
  overBudget(ticket: string): Promise<Need | undefined>;
  recall(query: RecallQuery): Promise<string>;
  /** The team's notes, and those of the ticket's specialist. */
  memory(ticket: string): Promise<Remembered[]>;
}

/** Drives Workers. */
export interface Runner {
  /** Settles when the Worker rests or the signal is aborted, and only once its processes are gone. */
  run(ticket: string, signal: AbortSignal): Promise<void>;
  /** Tells a running Worker that it has a message. */
  wake(ticket: string): void;
  /** A number that rises whenever the Worker gets something done. Absent if Workers outlive this process. */
  progress?(ticket: string): Promise<number>;
}
