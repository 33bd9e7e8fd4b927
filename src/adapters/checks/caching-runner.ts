import { join } from "node:path";
import type { OutputOffsets, RunningOutput } from "../../domain/sessions/running-output";
import { type CommandRun, isAbnormalExit, toCheck } from "../../domain/verification/command-run";
import type { CheckWithOutput } from "../../domain/verification/evidence";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import { memoizeAsync } from "../../lib/memoize";
import type { CheckPurpose, CheckRunner } from "../../ports/check-runner";
import type { TreeStore } from "../../ports/tree-store";
import { fingerprintIncludedFiles } from "../git/included-files";
import { createGitTreeStore } from "../git/trees";
import { findDefaultSetUp } from "../project/ecosystems/default-set-up";
import { projectFilesInTree } from "../project/ecosystems/project-files";
import { CommandRunCache } from "./cache";
import { type CheckContext, CHECKS_FOLDER } from "./context";
import { ScratchRunner, type ScratchRunnerOptions } from "./scratch-runner";

export interface CachingRunnerOptions extends Omit<ScratchRunnerOptions, "findSetUpCommand"> {
  /** Null takes it from each tree's lockfile. */
  setUp: string | null;
  /** It is told of each command that has really run, and the next waits for it. */
  onRun?: (run: CheckWithOutput) => Promise<void> | void;
}

/** Answers each command from an earlier run on the same tree if there is one, and otherwise runs it. */
export class CachingCheckRunner implements CheckRunner {
  readonly trees: TreeStore;
  private readonly scratch: ScratchRunner;
  private readonly own: CommandRunCache;
  /** Also has the runs that are not worth saving. */
  private readonly known = new Map<string, CommandRun>();
  private waiting = false;
  private readonly setUpOf = memoizeAsync(
    async (tree) =>
      (this.options.setUp ?? (await findDefaultSetUp(await projectFilesInTree(this.trees, tree))))?.trim() || undefined,
  );

  constructor(
    private readonly machine: CheckContext,
    private readonly options: CachingRunnerOptions,
  ) {
    this.trees = createGitTreeStore(options.objects);
    this.scratch = new ScratchRunner(machine, { ...options, findSetUpCommand: this.setUpOf });
    this.own = new CommandRunCache(join(machine.store, CHECKS_FOLDER, options.owner, "runs"));
  }

  async needsBaseFirst(base: string): Promise<boolean> {
    const downloads = this.options.offline === true || (await this.setUpOf(base)) !== undefined;
    return downloads && this.machine.settings().sandbox.mode === "on";
  }

  async run(tree: string, command: string, purpose: CheckPurpose, attempt?: "retry"): Promise<CommandRun> {
    const { objects, base, signal } = this.options;
    const { sharedCache: shared, clock } = this.machine;
    const key = await this.keyOf(tree, command, attempt);
    const known = this.known.get(key);
    if (known) return known;
    const trusted = purpose === "base" && !base.foreign && (await objects.isOnPersonsBranchOrTag(base.head));
    const cache = trusted ? shared.runs : this.own;
    const runOnce = async (): Promise<{ run: CommandRun; isNew: boolean }> => {
      this.waiting = false;
      const saved = await cache.find(key, { now: clock.now(), notBefore: this.options.consent().notBefore });
      if (saved) return { run: saved, isNew: false };
      const run = await this.scratch.run(tree, command, { trusted, alone: purpose === "base" || attempt === "retry" });
      // What the machine lacks may be there the next time.
      if (run.exitCode !== null && !isAbnormalExit(run.exitCode) && !findSetUpFault(run))
        await cache.save(key, run, clock.now());
      return { run, isNew: true };
    };
    this.waiting = true;
    const { run, isNew } = await (trusted ? shared.withRunLock(key, runOnce, signal) : runOnce());
    this.known.set(key, run);
    if (isNew) await this.options.onRun?.(toCheck(purpose, run));
    return run;
  }

  /** A mark that changes whenever a command prints. Waiting for another ticket's run of the base is no silence. */
  getOutputMarker(): Promise<string> {
    return this.waiting ? Promise.resolve(String(this.machine.clock.now())) : this.scratch.getOutputMarker();
  }

  readRunningOutput(offsets: OutputOffsets): Promise<RunningOutput[]> {
    return this.scratch.readRunningOutput(offsets);
  }

  close(): Promise<void> {
    return this.scratch.close();
  }

  /** All that a run's outcome depends on. */
  private async keyOf(tree: string, command: string, attempt: string | undefined): Promise<string> {
    const { checkoutRoot: checkout, settings } = this.machine;
    const { offline = false } = this.options;
    const files = [
      await this.trees.resolveTree(tree),
      await fingerprintIncludedFiles(checkout, this.scratch.includePatterns()),
    ];
    return JSON.stringify([...files, await this.setUpOf(tree), command, settings().sandbox.mode, offline, attempt]);
  }
}
