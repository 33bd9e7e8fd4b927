import { join } from "node:path";
import { asCheck, type CommandRun, isAbnormalExit } from "../../../domain/command-run";
import type { CheckRun } from "../../../domain/evidence";
import { onceEach } from "../../../domain/once";
import type { OutputOffsets, RunningOutput } from "../../../domain/running-output";
import { faultOf } from "../../../domain/set-up-fault";
import type { CheckRunner, Purpose, Trees } from "../../../domain/verification";
import { defaultSetUp } from "../ecosystems/default-set-up";
import { filesOfTree } from "../ecosystems/files";
import { includedVersion } from "../included";
import { RunCache } from "./cache";
import { CHECKS_FOLDER, type CheckMachine } from "./machine";
import { type ScratchOptions, ScratchRuns } from "./scratch-runs";
import { gitTrees } from "./trees";

export interface RunnerOptions extends Omit<ScratchOptions, "setUpOf"> {
  /** Null takes it from each tree's lockfile. */
  setUp: string | null;
  /** It is told of each command that has really run, and the next waits for it. */
  onRun?: (run: CheckRun) => Promise<void> | void;
}

/** Answers each command from an earlier run on the same tree if there is one, and otherwise runs it. */
export class CachingRunner implements CheckRunner {
  readonly trees: Trees;
  private readonly scratch: ScratchRuns;
  private readonly own: RunCache;
  /** Also has the runs that are not worth saving. */
  private readonly known = new Map<string, CommandRun>();
  private waiting = false;
  private readonly setUpOf = onceEach(
    async (tree) =>
      (this.options.setUp ?? (await defaultSetUp(await filesOfTree(this.trees, tree))))?.trim() || undefined,
  );

  constructor(
    private readonly machine: CheckMachine,
    private readonly options: RunnerOptions,
  ) {
    this.trees = gitTrees(options.objects);
    this.scratch = new ScratchRuns(machine, { ...options, setUpOf: this.setUpOf });
    this.own = new RunCache(join(machine.store, CHECKS_FOLDER, options.owner, "runs"));
  }

  async needsBaseFirst(base: string): Promise<boolean> {
    const downloads = this.options.offline === true || (await this.setUpOf(base)) !== undefined;
    return downloads && this.machine.settings().sandbox.mode === "on";
  }

  async run(tree: string, command: string, purpose: Purpose, attempt?: "retry"): Promise<CommandRun> {
    const { objects, base, signal } = this.options;
    const { shared, clock } = this.machine;
    const key = await this.keyOf(tree, command, attempt);
    const known = this.known.get(key);
    if (known) return known;
    const trusted = purpose === "base" && !base.foreign && (await objects.isPersonsOwn(base.head));
    const cache = trusted ? shared.runs : this.own;
    const runOnce = async (): Promise<{ run: CommandRun; isNew: boolean }> => {
      this.waiting = false;
      const saved = await cache.find(key, { now: clock.now(), notBefore: this.options.consent().notBefore });
      if (saved) return { run: saved, isNew: false };
      const run = await this.scratch.run(tree, command, { trusted, alone: purpose === "base" || attempt === "retry" });
      // What the machine lacks may be there the next time.
      if (run.exitCode !== null && !isAbnormalExit(run.exitCode) && !faultOf(run))
        await cache.save(key, run, clock.now());
      return { run, isNew: true };
    };
    this.waiting = true;
    const { run, isNew } = await (trusted ? shared.inTurn(key, runOnce, signal) : runOnce());
    this.known.set(key, run);
    if (isNew) await this.options.onRun?.(asCheck(purpose, run));
    return run;
  }

  /** A mark that changes whenever a command prints. Waiting for another ticket's run of the base is no silence. */
  printed(): Promise<string> {
    return this.waiting ? Promise.resolve(String(this.machine.clock.now())) : this.scratch.printed();
  }

  output(offsets: OutputOffsets): Promise<RunningOutput[]> {
    return this.scratch.output(offsets);
  }

  close(): Promise<void> {
    return this.scratch.close();
  }

  /** All that a run's outcome depends on. */
  private async keyOf(tree: string, command: string, attempt: string | undefined): Promise<string> {
    const { checkout, settings } = this.machine;
    const { offline = false } = this.options;
    const files = [await this.trees.treeOf(tree), await includedVersion(checkout, this.scratch.included())];
    return JSON.stringify([...files, await this.setUpOf(tree), command, settings().sandbox.mode, offline, attempt]);
  }
}
