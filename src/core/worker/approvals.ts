import { retryDecisionId } from "../../domain/tickets/approval";
import { createApprovalNeed, needId } from "../../domain/tickets/need";
import { sessionId } from "../../domain/tickets/ticket";
import type { PendingApproval } from "./state";
import { recordEntry, type StepContext, type WorkerStep } from "./step";
import { refuseCall } from "./tools/tool";

/** Records a person's decision in the session, or pauses the Worker until there is a decision or a message. */
export async function resolvePendingApproval(pending: PendingApproval, context: StepContext): Promise<WorkerStep> {
  const { position, permission } = pending;
  const { ticket, subAgent, state, host, hasMessage } = context;
  const id = needId.approval(sessionId(ticket, subAgent), position);
  const allowed = await host.findDecision(id, ticket, permission);
  const [call] = state.openCalls;
  if (allowed === undefined) {
    const isForFormerAgent =
      permission.kind === "command" && permission.agent && permission.agent !== context.agent?.name;
    if (isForFormerAgent) return recordEntry({ kind: "answered", allowed: false, retry: true });
    const mayRetry = permission.kind === "command" && permission.retry;
    if (mayRetry && (await host.findDecision(retryDecisionId(id), ticket, permission)))
      return recordEntry({ kind: "answered", allowed: false, retry: true });
    if (!hasMessage)
      return { kind: "pause", entry: { kind: "paused", need: createApprovalNeed(id, ticket, permission) } };
    // A message is no refusal of the whole ticket, so the person is asked again once it has been read.
    if (permission.kind === "command" && permission.agent)
      return recordEntry({ kind: "answered", allowed: false, retry: true });
    if (call) return refuseCall(call, "It needs an approval, and a person wrote instead.");
  }
  // If only the set-up command was denied, the model's own call still goes on.
  const isForSetUp = permission.kind === "command" && permission.command === state.pendingSetUp;
  if (call && !allowed && !isForSetUp)
    return refuseCall(call, "A person did not allow it. Do without, or finish and say what you lack.");
  return recordEntry({ kind: "answered", allowed: allowed ?? false });
}
