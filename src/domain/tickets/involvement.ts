/**
 * What can happen to a ticket after it has delivered changes.
 * - `message`, `wentBack`, `retried`: it got a message, was put back to an earlier result, or was given to another model or agent.
 * - `edited`: its changes were altered, as by hand. `returned`: the merge queue sent it back to its Worker.
 * - `accepted`: a person queued it. `dequeued`: it left the queue for a person to decide.
 * - `rechecked`: it was checked again, as when a person merges it into a branch that has moved.
 * - `undone`: its landing was undone.
 */
export type Intervention =
  | "message"
  | "wentBack"
  | "retried"
  | "edited"
  | "returned"
  | "accepted"
  | "dequeued"
  | "rechecked"
  | "stopped"
  | "discarded"
  | "undone";

/** What a ticket has taken of people's time, and what has been done to it. */
export interface Involvement {
  /** The ticket's id. */
  id: string;
  /** Is absent if nobody was measured looking at the ticket. */
  attentionMs?: number;
  interventions: Intervention[];
  /** The ticket last entered the merge queue through this landing rule. */
  rule?: string;
}

const SENT_BACK: Intervention[] = ["message", "wentBack", "retried"];

export function wasSentBack(interventions: Intervention[]): boolean {
  return interventions.some((kind) => SENT_BACK.includes(kind));
}

/** The Reviewer's rounds come before a result is delivered, so they are no rework. */
export function wasReworked(interventions: Intervention[]): boolean {
  return wasSentBack(interventions) || interventions.includes("edited") || interventions.includes("returned");
}
