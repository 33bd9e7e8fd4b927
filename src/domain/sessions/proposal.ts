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
  /** There is no new result if the last result still holds. */
  result?: Pick<TicketResult, "summary" | "patchId" | "evidence" | "review">;
}

/** A proposal says what a session entry means for the journal. */
export type Proposal =
  | Exclude<ToolEffect, { kind: "finish" | "ask" }>
  /** With `again`, the question was asked before, and no message since has answered it. */
  | (Extract<ToolEffect, { kind: "ask" }> & { again?: true })
  | ({ kind: "finish" } & FinishedWork)
  | { kind: "rebased"; base: Base; absorbed?: string }
  | { kind: "prepared"; worktree: Worktree; warnings: string[] }
  | { kind: "spent"; model: string; spend: Spend }
  | { kind: "subAgentEnded"; subAgent: string }
  | { kind: "paused"; need: Need }
  | { kind: "blocked"; problem: string }
  | { kind: "failed"; reason: string; call?: { model: string; spend: Spend } };

export function endsRun({ kind }: Proposal): boolean {
  return ["finish", "ask", "paused", "blocked", "failed"].includes(kind);
}

export interface PositionedProposal {
  /** Counts the session's entries up to and including the proposing entry. A recorded position is ignored. */
  position: number;
  /** The Worker had read its inbox up to this evaluation. */
  read: number;
  proposal: Proposal;
}
