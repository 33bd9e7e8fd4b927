import { join } from "node:path";
import { type CommandRun, isAbnormalExit, toCheck, wasKilled } from "../../domain/verification/command-run";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import type { CheckPurpose, CheckRunner } from "../../ports/check-runner";
import { fingerprintIncludedFiles } from "../git/included-files";
import { CommandRunCache } from "./cache";
import { type CheckContext, CHECKS_FOLDER } from "./context";
import { type CheckRunnerOptions, ScratchRunner } from "./scratch-runner";

/** Reuses an earlier run of a command on the same tree if there is one, and otherwise runs the command. */
export class CachingCheckRunner implements CheckRunner {
  readonly scratch: ScratchRunner;
  private readonly ownCache: CommandRunCache;
  /** Unlike the caches on disk, this map also has the runs that may go differently the next time. */
  private readonly finishedRuns = new Map<string, CommandRun>();
  private isWaitingForLock = false;

  constructor(
    private readonly context: CheckContext,
    private readonly options: CheckRunnerOptions,
  ) {
    this.scratch = new ScratchRunner(context, options);
    this.ownCache = new CommandRunCache(join(context.store, CHECKS_FOLDER, options.owner, "runs"));
  }

  async needsBaseFirst(base: string): Promise<boolean> {
    const needsDownloads = this.options.offline === true || (await this.scratch.findSetUpCommand(base)) !== undefined;
    return needsDownloads && this.context.settings().sandbox.mode === "on";
  }

  async run(tree: string, command: string, purpose: CheckPurpose, attempt?: "retry"): Promise<CommandRun> {
    const { objects, base, signal } = this.options;
    const { sharedCache, clock } = this.context;
    const key = await this.buildCacheKey(tree, command, attempt);
    const finished = this.finishedRuns.get(key);
    if (finished) return finished;
    const isTrusted = purpose === "base" && !base.foreign && (await objects.isOnPersonsBranchOrTag(base.head));
    const cache = isTrusted ? sharedCache.runs : this.ownCache;
    const findOrRun = async (): Promise<{ run: CommandRun; isNew: boolean }> => {
      this.isWaitingForLock = false;
      const cached = await cache.find(key, { now: clock.now(), notBefore: this.options.consent().notBefore });
      if (cached) return { run: cached, isNew: false };
      const run = await this.scratch.run(tree, command, {
        isTrusted,
        inFreshCheckout: purpose === "base" || attempt === "retry",
      });
      // A run that was killed, or that lacked something on this machine, may go differently the next time.
      const isRepeatable =
        run.exitCode !== null && !isAbnormalExit(run.exitCode) && !wasKilled(run) && !findSetUpFault(run);
      if (isRepeatable) await cache.save(key, run, clock.now());
      return { run, isNew: true };
    };
    this.isWaitingForLock = true;
    const { run, isNew } = await (isTrusted ? sharedCache.withRunLock(key, findOrRun, signal) : findOrRun());
    this.finishedRuns.set(key, run);
    if (isNew) await this.options.onRun?.(toCheck(purpose, run));
    return run;
  }

  /** The marker also changes while another ticket runs the base, so that the wait does not look like a hung command. */
  async getOutputMarker(): Promise<string> {
    return this.isWaitingForLock ? String(this.context.clock.now()) : this.scratch.getOutputMarker();
  }

  close(): Promise<void> {
    return this.scratch.close();
  }

  private async buildCacheKey(tree: string, command: string, attempt: string | undefined): Promise<string> {
    const { checkoutRoot, settings } = this.context;
    const { offline = false } = this.options;
    const treeId = await this.scratch.trees.resolveTree(tree);
    const includedFiles = await fingerprintIncludedFiles(checkoutRoot, this.scratch.includePatterns);
    const setUp = await this.scratch.findSetUpCommand(tree);
    return JSON.stringify([treeId, includedFiles, setUp, command, settings().sandbox.mode, offline, attempt]);
  }
}
