import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { CheckConsent } from "../../domain/sessions/device-call";
import type { OutputOffsets, RunningOutput } from "../../domain/sessions/running-output";
import type { Permission } from "../../domain/tickets/approval";
import type { CommandRun } from "../../domain/verification/command-run";
import { rejectOnAbort } from "../../lib/abort";
import { truncateMiddle } from "../../lib/text";
import { removeFolder } from "../disk/remove-folder";
import { copyIncludedFiles } from "../git/included-files";
import type { GitObjects } from "../git/objects";
import { fetchSubmodules } from "../git/submodules";
import { CommandRunner } from "../sandbox/command-runner";
import { RunEnvironment } from "../sandbox/run-environment";
import { type CheckContext, CHECKS_FOLDER } from "./context";
import { runCommandSteps, type RunScript } from "./run-steps";
import { ScratchCheckout } from "./scratch-checkout";
import { splitCommandSteps } from "./split-steps";

const MAX_OUTPUT_CHARACTERS = 6000;
const INSTALL_STEP = /^(curl|wget) |\b(install|ci|sync|venv|fetch|download)\b/;

/** There is no sandbox, and nobody has allowed the command. */
export class ApprovalNeededError extends Error {
  constructor(readonly permission: Permission) {
    super("A command needs an approval.");
  }
}

export interface ScratchRunnerOptions {
  /** Whose checks they are: a ticket, or another user such as `init`. Its folder has their scratch checkouts and runs. */
  owner: string;
  objects: GitObjects;
  base: { commit: string; head: string; foreign?: boolean };
  findSetUpCommand: (tree: string) => Promise<string | undefined>;
  /** Strangers' words or code drive it, so nothing that it wrote gets the network or the included files. */
  offline?: boolean;
  consent: () => CheckConsent;
  signal: AbortSignal;
}

interface PreparedScratch extends Pick<CommandRun, "setUp" | "reached" | "blocked"> {
  scratch: ScratchCheckout;
  /** The untracked files that the set-up has left. */
  kept: string[];
  /** What the checkout lacks, such as a submodule. */
  warnings: string[];
}

/** Runs commands in scratch checkouts, one at a time. Commands on one tree share a checkout, unless one runs `alone`. */
export class ScratchRunner {
  private readonly folder: string;
  private readonly open = new Map<string, PreparedScratch>();
  private commands: CommandRunner | undefined;

  constructor(
    private readonly machine: CheckContext,
    private readonly options: ScratchRunnerOptions,
  ) {
    this.folder = join(machine.store, CHECKS_FOLDER, options.owner, "scratch");
  }

  /** A mark that changes whenever a command prints. */
  async getOutputMarker(): Promise<string> {
    const names = await readdir(this.folder).catch(() => []);
    const folders = names.map((name) => join(this.folder, name, "output"));
    const logs = await Promise.all(
      folders.map(async (folder) => (await readdir(folder).catch(() => [])).map((name) => join(folder, name))),
    );
    return (await Promise.all(logs.flat().map((log) => stat(log).catch(() => undefined))))
      .map((file) => file?.size)
      .join();
  }

  async readRunningOutput(offsets: OutputOffsets): Promise<RunningOutput[]> {
    return (await this.commands?.readRunningOutput(offsets)) ?? [];
  }

  /** Removes the scratch checkouts, and any that a killed process has left. */
  close(): Promise<void> {
    this.open.clear();
    return removeFolder(this.folder);
  }

  /** A `trusted` run has only the person's own code, so its downloads are kept for all checks. */
  async run(
    tree: string,
    command: string,
    { trusted, alone }: { trusted: boolean; alone: boolean },
  ): Promise<CommandRun> {
    const { consent, offline } = this.options;
    const { clock, programs, sharedCache: shared } = this.machine;
    const notRun = { command, exitCode: null, text: "", errors: [], reached: [], blocked: [], durationMs: 0 };
    if (consent().denied.includes(command)) return notRun;
    const used = alone ? undefined : this.open.get(tree);
    const prepared = used ?? (await this.prepare(tree));
    const { scratch, setUp, kept } = prepared;
    if (!alone) this.open.set(tree, prepared);
    // What a command writes is no part of the commit, and must not help the next one pass.
    if (used ?? setUp) {
      await scratch.worktree.planRestore(tree, used ? kept : null);
      await scratch.worktree.applyPlannedRestore();
    }
    const started = clock.now();
    const online = !offline || trusted;
    const outcome = await this.inSandbox(prepared, command, online, (execute) =>
      runCommandSteps(command, { scratch, programs, execute }),
    );
    const durationMs = clock.now() - started;
    if (trusted) await shared.replaceDownloads(scratch.folders.cache);
    if (alone) await scratch.remove();
    const { reached, blocked, warnings } = prepared;
    return {
      ...outcome,
      command,
      text: shortenOutput([outcome.text, ...warnings].join("\n")),
      setUp,
      reached,
      blocked,
      durationMs,
    };
  }

  private async prepare(tree: string): Promise<PreparedScratch> {
    const { objects, base, offline, consent, signal } = this.options;
    const { checkoutRoot: checkout, sharedCache: shared, settings } = this.machine;
    const scratch = await ScratchCheckout.create(this.folder, objects.commonDir, base.commit);
    const prepared: PreparedScratch = { scratch, kept: [], warnings: [], reached: [], blocked: [] };
    // An offline ticket gets its packages by the base's set-up, since nothing that it wrote may have the network.
    const first = offline ? base.commit : tree;
    await Promise.all([
      scratch.checkOut(first, objects),
      settings().sandbox.mode === "on" && shared.copyDownloadsTo(scratch.folders.cache),
    ]);
    if (!base.foreign) prepared.warnings = await fetchSubmodules(scratch.worktree, signal);
    prepared.kept = await copyIncludedFiles(checkout, scratch.worktree.path, this.includePatterns());
    const command = await this.options.findSetUpCommand(first);
    const setUp = async (script: string, online: boolean): Promise<void> => {
      if (!command || !script || consent().denied.includes(command) || prepared.setUp?.exitCode) return;
      const { exitCode, text } = await this.inSandbox(prepared, command, online, (execute) =>
        execute("set-up", script),
      );
      prepared.setUp = { command, exitCode, text: shortenOutput(scratch.stripWorktreePath(text)) };
    };
    await setUp(command ?? "", true);
    if (first !== tree) {
      await scratch.checkOut(tree, objects);
      await setUp(
        splitCommandSteps(command ?? "")
          .filter((step) => !INSTALL_STEP.test(step))
          .join(" && "),
        false,
      );
    }
    return prepared.setUp ? { ...prepared, kept: await scratch.worktree.listUntracked() } : prepared;
  }

  /** `command` is what a person would be asked about. No process is left afterwards. */
  private async inSandbox<T>(
    prepared: PreparedScratch,
    command: string,
    online: boolean,
    work: (execute: RunScript) => Promise<T>,
  ): Promise<T> {
    const { owner, offline = false, consent, signal } = this.options;
    const { checkoutRoot: checkout, store, programs, settings, registries, clock } = this.machine;
    const { worktree: tree, folders } = prepared.scratch;
    const workshop = new RunEnvironment(tree, { ...folders, checkout, store, programs }, settings, registries, {
      confined: offline,
      offline: !online,
    });
    const commands = (this.commands = new CommandRunner(owner, workshop, settings));
    try {
      signal.throwIfAborted();
      const { approvals, allowed } = consent();
      const asked = await commands.checkPermission({ job: "", command, approvals, allowed: allowed.includes(command) });
      if (asked) throw new ApprovalNeededError(asked.permission);
      return await work(async (job, script) => {
        const ending = await rejectOnAbort(commands.runToEnd(job, script, clock), signal);
        prepared.blocked = [...new Set([...prepared.blocked, ...ending.blockedHosts])];
        return ending;
      });
    } finally {
      prepared.reached = [...new Set([...prepared.reached, ...workshop.network.reachedHosts])];
      await workshop.close();
    }
  }

  includePatterns(): string[] {
    return this.options.offline ? [] : this.machine.settings().include;
  }
}

function shortenOutput(text: string): string {
  return truncateMiddle(text, MAX_OUTPUT_CHARACTERS, "[…]");
}
