import type { Need } from "../tickets/need";
import type { Base, ChangedFile, Worktree } from "../tickets/worktree";
import type { TicketResult } from "../verification/evidence";
import type { ToolEffect } from "./entry";
import type { Spend } from "./spend";

export interface FinishedWork {
  summary?: string;
  details?: string;
  files: ChangedFile[];
  /** The model has changed the files since the last result. */
  changed: boolean;
  /** Absent if the last result still stands. */
  result?: Pick<TicketResult, "summary" | "evidence">;
}

/** What a session entry means for the journal. */
export type Proposal =
  | Exclude<ToolEffect, { kind: "finish" | "ask" }>
  /** With `again`, the question was put before, and what has come since did not answer it. */
  | (Extract<ToolEffect, { kind: "ask" }> & { again?: true })
  | ({ kind: "finish" } & FinishedWork)
  | { kind: "rebased"; base: Base; absorbed?: string }
  | { kind: "prepared"; worktree: Worktree; warnings: string[] }
  | { kind: "spent"; model: string; spend: Spend }
  | { kind: "subAgentEnded"; subAgent: string }
  | { kind: "paused"; need: Need }
  | { kind: "blocked"; problem: string }
  | { kind: "failed"; reason: string };

export function endsRun({ kind }: Proposal): boolean {
  return ["finish", "ask", "paused", "blocked", "failed"].includes(kind);
}

export interface PositionedProposal {
  /** The length of the session up to and including the entry. Proposing a position twice has no effect. */
  position: number;
  /** The last evaluation that the Worker had read by then. */
  read: number;
  proposal: Proposal;
}
