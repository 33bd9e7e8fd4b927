import {
  type AddChangesOutcome,
  type BatchCall,
  type BatchObstacle,
  type CheckBatchOutcome,
  maskCheckOutput,
} from "../../domain/merging/queue-checks";
import type { WorktreeHost } from "../../ports/worktree-host";
import type { hubToDevice } from "../protocol";
import type { RpcHandlers } from "../rpc";

const NO_SANDBOX =
  "The merge queue cannot run its checks, because the tickets' device has no sandbox. Only that device's own settings can change that. Merge each ticket alone.";

export type BatchHandlers = Pick<
  RpcHandlers<typeof hubToDevice>,
  "hasCommit" | "addChanges" | "checkBatch" | "stopBatch" | "keepBatch"
>;

interface BatchHandlersDeps {
  device: WorktreeHost;
  trustsApprovals: boolean;
  secrets: () => string[];
  signal: AbortSignal;
}

/** Answers the hub's calls for the merge queue, under this machine's own rules. */
export function createBatchHandlers({ device, trustsApprovals, secrets, signal }: BatchHandlersDeps): BatchHandlers {
  const { batches } = device;
  let running = new AbortController();
  signal.addEventListener("abort", () => running.abort());

  /** The hub makes one call at a time, so a call that is still running comes from a hub that has gone. */
  async function run<C extends BatchCall, O extends AddChangesOutcome | CheckBatchOutcome>(
    call: C,
    work: (call: C, signal: AbortSignal) => Promise<O>,
  ): Promise<O | BatchObstacle> {
    running.abort();
    running = new AbortController();
    const approvals = call.consent.approvals.filter(({ kind }) => kind === "without");
    const consent = trustsApprovals ? call.consent : { ...call.consent, approvals, allowed: [] };
    const outcome = await work({ ...call, consent }, running.signal);
    if (!trustsApprovals && outcome.kind === "asked" && outcome.permission.kind !== "setUp")
      return { kind: "stalled", reason: NO_SANDBOX };
    return outcome;
  }

  return {
    hasCommit: ({ commit }) => batches.hasCommit("", commit),
    addChanges: (call) => run(call, (...args) => batches.addChanges(...args)),
    async checkBatch(call): Promise<CheckBatchOutcome> {
      const outcome = await run(call, (...args) => batches.check(...args));
      await device.readSecrets();
      return maskCheckOutput(outcome, secrets());
    },
    stopBatch: () => running.abort(),
    keepBatch: ({ tickets, commit }) => batches.keep(tickets, commit),
  };
}
