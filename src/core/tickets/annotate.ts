import type { Finish } from "../../domain/desk";
import { restsOn, withDiscardedBase } from "../../domain/discarded-base";
import { sensitiveChanges } from "../../domain/sensitive-files";
import type { Ticket } from "../../domain/ticket";
import type { View } from "../../store/view";

/** Adds to a result's evidence what its checks cannot show: the sensitive files that it changes, and a base that is gone. */
export function annotate(view: View, ticket: Ticket, finished: Finish): Finish {
  const { result, files } = finished;
  if (!result) return finished;
  const named = { ...result.evidence, ...sensitiveChanges(files) };
  const earlier = view.tickets.find(ticket.after ?? "");
  const isBaseGone = earlier?.closure?.how === "discarded" && restsOn(ticket, ticket.base, earlier);
  return { ...finished, result: { ...result, evidence: isBaseGone ? withDiscardedBase(named, earlier.id) : named } };
}
