import type { RememberedNote } from "../domain/knowledge/note";
import type { RecallQuery } from "../domain/knowledge/recall";
import type { InboxMessage } from "../domain/sessions/entry";
import type { PositionedProposal } from "../domain/sessions/proposal";
import type { Approval, Permission } from "../domain/tickets/approval";
import type { Need } from "../domain/tickets/need";
import type { Ticket } from "../domain/tickets/ticket";

/** A Worker reads the journal and proposes changes to it only through this interface. */
export interface WorkerHost {
  getTicket(ticket: string): Promise<Ticket>;
  readInbox(ticket: string, afterEvaluation: number): Promise<InboxMessage[]>;
  propose(ticket: string, session: string, proposals: PositionedProposal[]): Promise<void>;
  listApprovals(): Promise<Approval[]>;
  /** Returns whether a person has allowed the request, or undefined if nobody has decided yet. */
  findDecision(need: string, ticket: string, permission: Permission): Promise<boolean | undefined>;
  /** Returns the need that blocks further model calls, if a budget is used up. */
  findBudgetNeed(ticket: string): Promise<Need | undefined>;
  recall(query: RecallQuery): Promise<string>;
  /** Lists the team's notes, and the notes of the ticket's specialist. */
  listNotes(ticket: string): Promise<RememberedNote[]>;
}
