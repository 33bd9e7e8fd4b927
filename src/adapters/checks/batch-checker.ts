import type {
  AddChangesCall,
  AddChangesOutcome,
  BatchCall,
  BatchObstacle,
  CheckBatchCall,
  CheckBatchOutcome,
} from "../../domain/merging/queue-checks";
import { createMutex } from "../../lib/mutex";
import type { BatchChecker } from "../../ports/batch-checker";
import type { BatchVerifier } from "../../ports/verifier";
import { type Checkout, refreshCheckout } from "../git/checkout";
import { GitObjects } from "../git/objects";
import { readProjectCommands } from "../project/saved-commands";
import { addBatchRefs } from "./batch-refs";
import { CachingCheckRunner } from "./caching-runner";
import { type CheckContext, MERGE_QUEUE_OWNER } from "./context";
import { relockConflicts } from "./relock";
import { ApprovalNeededError } from "./scratch-runner";

/** Puts batches together in this machine's clone, and checks them in scratch checkouts. */
export class LocalBatchChecker implements BatchChecker {
  /** All batches share one folder for their scratch checkouts. */
  private readonly mutex = createMutex();

  constructor(
    private readonly checkout: Checkout,
    private readonly context: CheckContext,
    private readonly verifier: BatchVerifier,
  ) {}

  async hasCommit(_ticket: string, commit: string): Promise<boolean> {
    return (await (await this.openObjects()).resolveCommit(commit)) !== undefined;
  }

  async addChanges(call: AddChangesCall, signal: AbortSignal): Promise<AddChangesOutcome> {
    const { onto, changes } = call;
    const objects = await this.openObjects();
    const { tree, conflicts } = await objects.merge(changes.base, changes.commit, onto);
    const addStep = async (tree: string): Promise<AddChangesOutcome> => {
      // With a fixed time, the same batch has the same id whenever it is put together.
      const commit = await objects.createCommit(tree, [onto], `Add ticket ${changes.ticket}`, 0);
      return { kind: "added", commit, tree, lockfiles: conflicts };
    };
    if (conflicts.length === 0) return addStep(tree);
    // The tool needs the network, which nothing that an untrusted ticket wrote may have.
    if (call.untrusted) return { kind: "conflict" };
    return this.withRunner(call, "", signal, async ({ scratch }) => {
      const settled = await relockConflicts(scratch, { tree, conflicts, onto, changes });
      return settled === undefined ? { kind: "conflict" } : addStep(settled);
    });
  }

  async check(call: CheckBatchCall, signal: AbortSignal): Promise<CheckBatchOutcome> {
    const { setUp, verify } = await readProjectCommands(this.context.settings(), this.context.store);
    return this.withRunner(call, setUp, signal, (runner) =>
      this.verifier({ ...call, verify }, runner.scratch.trees, runner),
    );
  }

  async keep(tickets: string[], commit: string): Promise<void> {
    await addBatchRefs(await this.openObjects(), tickets, commit);
  }

  private withRunner<T>(
    { head, untrusted, consent }: BatchCall,
    setUp: string | null,
    signal: AbortSignal,
    use: (runner: CachingCheckRunner) => Promise<T>,
  ): Promise<T | BatchObstacle> {
    return this.mutex(async () => {
      const runner = new CachingCheckRunner(this.context, {
        owner: MERGE_QUEUE_OWNER,
        objects: await this.openObjects(),
        base: { commit: head, head, foreign: untrusted === "fork" },
        offline: untrusted !== undefined,
        consent: () => consent,
        setUp,
        signal,
      });
      try {
        return await use(runner);
      } catch (error) {
        if (error instanceof ApprovalNeededError) return { kind: "asked", permission: error.permission };
        throw error;
      } finally {
        await runner.close();
      }
    });
  }

  private async openObjects(): Promise<GitObjects> {
    return GitObjects.forCheckout(await refreshCheckout(this.checkout));
  }
}
