import type { RememberedNote } from "../domain/knowledge/note";
import type { RecallQuery } from "../domain/knowledge/recall";
import type { InboxMessage } from "../domain/sessions/entry";
import type { PositionedProposal } from "../domain/sessions/proposal";
import type { Approval, Permission } from "../domain/tickets/approval";
import type { Need } from "../domain/tickets/need";
import type { Ticket } from "../domain/tickets/ticket";

/** A Worker's access to the owner. */
export interface WorkerHost {
  getTicket(ticket: string): Promise<Ticket>;
  readInbox(ticket: string, afterEvaluation: number): Promise<InboxMessage[]>;
  propose(ticket: string, session: string, proposals: PositionedProposal[]): Promise<void>;
  listApprovals(): Promise<Approval[]>;
  /** Whether a person has allowed it, or undefined if nobody has said. */
  findDecision(need: string, ticket: string, permission: Permission): Promise<boolean | undefined>;
  /** The need that stands before another model call, if a budget is used up. */
  findBudgetNeed(ticket: string): Promise<Need | undefined>;
  recall(query: RecallQuery): Promise<string>;
  /** The team's notes, and those of the ticket's specialist. */
  listNotes(ticket: string): Promise<RememberedNote[]>;
}
