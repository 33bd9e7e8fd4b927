import type { FinishedWork } from "../../domain/sessions/proposal";
import type { Ticket } from "../../domain/tickets/ticket";
import { isBasedOnTicket, withDiscardedBase } from "../../domain/verification/discarded-base";
import { findSensitiveChanges } from "../../domain/verification/sensitive-files";
import type { View } from "../../store/view";

/** Adds to a result's evidence what its checks cannot show: the sensitive files that it changes, and a base that is gone. */
export function annotateResult(view: View, ticket: Ticket, finished: FinishedWork): FinishedWork {
  const { result, files } = finished;
  if (!result) return finished;
  const named = { ...result.evidence, ...findSensitiveChanges(files) };
  const earlier = view.tickets.find(ticket.after ?? "");
  const isBaseGone = earlier?.closure?.how === "discarded" && isBasedOnTicket(ticket, ticket.base, earlier);
  return { ...finished, result: { ...result, evidence: isBaseGone ? withDiscardedBase(named, earlier.id) : named } };
}
