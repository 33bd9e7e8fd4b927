import { retryDecisionId } from "../../domain/tickets/approval";
import { createApprovalNeed, needId } from "../../domain/tickets/need";
import type { PendingApproval } from "./state";
import { recordEntry, type WorkerStep } from "./step";
import { refuseCall, type ToolContext } from "./tools/tool";

/** Takes a person's decision into the session, or waits for one. */
export async function resolvePendingApproval(
  { position, permission }: PendingApproval,
  ticket: string,
  session: string,
  { state, host: desk, hasMessage }: ToolContext,
): Promise<WorkerStep> {
  const id = needId.approval(session, position);
  const allowed = await desk.findDecision(id, ticket, permission);
  const mayRetry = allowed === undefined && permission.kind === "command" && permission.retry;
  if (mayRetry && (await desk.findDecision(retryDecisionId(id), ticket, permission)))
    return recordEntry({ kind: "answered", allowed: false, retry: true });
  const [call] = state.openCalls;
  if (allowed === undefined && !hasMessage)
    return { kind: "pause", entry: { kind: "paused", need: createApprovalNeed(id, ticket, permission) } };

  const forSetUp = permission.kind === "command" && permission.command === state.setUp;
  if (call && !allowed && !(forSetUp && allowed === false)) {
    return refuseCall(
      call,
      allowed === false
        ? "A person did not allow it. Do without, or finish and say what you lack."
        : "It needs an approval, and a person wrote instead.",
    );
  }
  return recordEntry({ kind: "answered", allowed: allowed ?? false });
}
