import { retryId } from "../../domain/approval";
import { approvalNeed, needId } from "../../domain/need";
import type { Asking } from "./state";
import { record, refuse, type Situation, type Step } from "./tools/tool";

/** Takes a person's decision into the session, or waits for one. */
export async function settleAsking(
  { position, permission }: Asking,
  ticket: string,
  session: string,
  { state, desk, hasMessage }: Situation,
): Promise<Step> {
  const id = needId.approval(session, position);
  const allowed = await desk.decision(id, ticket, permission);
  const mayRetry = allowed === undefined && permission.kind === "command" && permission.retry;
  if (mayRetry && (await desk.decision(retryId(id), ticket, permission)))
    return record({ kind: "answered", allowed: false, retry: true });
  const [call] = state.openCalls;
  if (allowed === undefined && !hasMessage)
    return { kind: "pause", entry: { kind: "paused", need: approvalNeed(id, ticket, permission) } };

  const forSetUp = permission.kind === "command" && permission.command === state.setUp;
  if (call && !allowed && !(forSetUp && allowed === false)) {
    return refuse(
      call,
      allowed === false
        ? "A person did not allow it. Do without, or finish and say what you lack."
        : "It needs an approval, and a person wrote instead.",
    );
  }
  return record({ kind: "answered", allowed: allowed ?? false });
}
