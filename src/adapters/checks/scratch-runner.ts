import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import type { CheckConsent } from "../../domain/sessions/device-call";
import type { Permission } from "../../domain/tickets/approval";
import type { CommandRun } from "../../domain/verification/command-run";
import type { CheckWithOutput } from "../../domain/verification/evidence";
import type { Site } from "../../domain/verification/site";
import { rejectOnAbort } from "../../lib/abort";
import { memoizeAsync } from "../../lib/memoize";
import { truncateMiddle } from "../../lib/text";
import type { TreeStore } from "../../ports/tree-store";
import { listFolderPaths } from "../disk/read-files";
import { removeFolder } from "../disk/remove-folder";
import { copyIncludedFiles } from "../git/included-files";
import type { GitObjects } from "../git/objects";
import { fetchSubmodules } from "../git/submodules";
import { createGitTreeStore } from "../git/trees";
import type { BuildTurn } from "../machine/turn-queue";
import { toJobTag } from "../process/process-table";
import { findDefaultSetUp } from "../project/ecosystems/find-projects";
import { projectFilesInTree } from "../project/ecosystems/project-files";
import { CommandRunner } from "../sandbox/command-runner";
import { RunEnvironment } from "../sandbox/run-environment";
import { type RunningSite, SiteError, startSite } from "../site/start-site";
import { type CheckContext, CHECKS_FOLDER } from "./context";
import { EMPTY_COMMAND, planNpmInstall, UNPACK_COMMAND } from "./npm-install";
import { runCommandSteps, type RunScript } from "./run-steps";
import { ScratchCheckout } from "./scratch-checkout";
import { splitCommandSteps } from "./split-steps";

const MAX_OUTPUT_CHARACTERS = 6000;
const INSTALL_STEP = /^(curl|wget) |\b(install|ci|sync|venv|fetch|download)\b/;

/** Thrown when there is no sandbox, and nobody has allowed the command to run without one. */
export class ApprovalNeededError extends Error {
  constructor(readonly permission: Permission) {
    super("A command needs an approval.");
  }
}

export interface CheckRunnerOptions {
  /** A ticket's id, or a name for another user of checks, such as `init`. It names the folder for their files. */
  owner: string;
  objects: GitObjects;
  base: { commit: string; head: string; foreign?: boolean };
  /** With null, the set-up command is guessed from each tree's lockfile. */
  setUp: string | null;
  /** True if untrusted input drives the ticket. Its code then gets neither the network nor the included files. */
  offline?: boolean;
  consent: () => CheckConsent;
  /** Called after each command that has really run. The next command waits for the returned promise. */
  onRun?: (run: CheckWithOutput) => Promise<void> | void;
  signal: AbortSignal;
}

interface ScratchRunMode {
  isTrusted: boolean;
  inFreshCheckout: boolean;
}

/** A site that runs in a scratch checkout. */
export interface ScratchSite extends RunningSite {
  environment: RunEnvironment;
  /** Lets others build while the site goes on running. */
  releaseTurn: () => void;
}

interface ScratchSiteOptions {
  /** True if the site's address is only a guess, which the server's output may correct. */
  isGuess?: boolean;
}

interface PreparedScratch {
  checkout: ScratchCheckout;
  /** What every run in this checkout reports: the set-up's outcome, and the hosts reached or blocked so far. */
  history: Pick<CommandRun, "setUp" | "reached" | "blocked">;
  /** The untracked files that were included, or that the set-up has made. They stay between commands. */
  keptFiles: string[];
  /** What the checkout lacks, such as a submodule. */
  warnings: string[];
}

/** Runs commands in scratch checkouts, one at a time. Commands on one tree share a checkout, unless they run alone. */
export class ScratchRunner {
  readonly trees: TreeStore;
  /** The runner of the current or latest command. */
  commands: CommandRunner | undefined;
  private readonly folder: string;
  private readonly preparedByTree = new Map<string, PreparedScratch>();
  private readonly createdAt = Date.now();
  private turn: BuildTurn | undefined;
  private wasMachineShort = false;

  constructor(
    private readonly context: CheckContext,
    private readonly options: CheckRunnerOptions,
  ) {
    this.trees = createGitTreeStore(options.objects);
    this.folder = join(context.store, CHECKS_FOLDER, options.owner, "scratch");
  }

  get includePatterns(): string[] {
    return this.options.offline ? [] : this.context.settings().include;
  }

  readonly findSetUpCommand = memoizeAsync(async (tree) => {
    const command = this.options.setUp ?? (await findDefaultSetUp(await projectFilesInTree(this.trees, tree)));
    return command?.trim() || undefined;
  });

  /** Returns a text that changes whenever a command prints. */
  async getOutputMarker(): Promise<string> {
    const checkouts = await listFolderPaths(this.folder).catch(() => []);
    const listings = checkouts.map((folder) => listFolderPaths(join(folder, "output")).catch(() => []));
    const logs = (await Promise.all(listings)).flat();
    const stats = await Promise.all(logs.map((log) => stat(log).catch(() => undefined)));
    return stats.map((file) => file?.size).join();
  }

  /** Removes the scratch checkouts, including any that a killed process has left. */
  close(): Promise<void> {
    this.preparedByTree.clear();
    return removeFolder(this.folder);
  }

  /** A trusted run has only the person's own code, so its downloads are kept for all checks. */
  async run(tree: string, command: string, mode: ScratchRunMode): Promise<CommandRun> {
    if (this.options.consent().denied.includes(command))
      return { command, exitCode: null, text: "", errors: [], reached: [], blocked: [], durationMs: 0 };
    return this.inTurn(() => this.runNow(tree, command, mode));
  }

  /** Sets a tree up, and serves its site while `use` runs. Throws a `SiteError` if the site does not start. */
  withSite<T>(
    tree: string,
    site: Site,
    use: (site: ScratchSite) => Promise<T>,
    { isGuess }: ScratchSiteOptions = {},
  ): Promise<T> {
    const { owner, offline = false, consent, signal } = this.options;
    const { command } = site;
    return this.inTurn(async () => {
      if (consent().denied.includes(command)) throw new SiteError(`\`${command}\` was not allowed to run.`);
      const prepared = await this.prepareOrReuse(tree, { inFreshCheckout: false });
      const { setUp } = prepared.history;
      if (setUp?.exitCode) throw new SiteError(`The site's set-up, \`${setUp.command}\`, failed.\n${setUp.text}`);
      return this.inSandbox(prepared, { command, offline }, async (_runScript, environment) => {
        const { turn } = this;
        const running = await startSite(site, {
          environment,
          machine: this.context.machine,
          owner,
          turn,
          isGuess,
          signal,
        });
        return use({ ...running, environment, releaseTurn: () => turn?.release() }).finally(running.stop);
      });
    });
  }

  /** Runs a command that rewrites one of the tree's files, and returns the new text. Returns undefined if it fails. */
  rewriteFile(tree: string, command: string, path: string): Promise<string | undefined> {
    return this.inTurn(async () => {
      const prepared = await this.prepare(tree);
      const { checkout } = prepared;
      const limits = { command, offline: this.options.offline ?? false };
      const { exitCode } = await this.inSandbox(prepared, limits, (runScript) => runScript("rewrite", command));
      return exitCode === 0 ? (await checkout.readFiles([join(checkout.worktree.path, path)]))[0] : undefined;
    });
  }

  /**
   * Copies installed packages into a folder that has the tree's files, if the set-up command allows that. Returns what
   * is left of the command. A folder `isInUse` if a sandbox may be open on it. The caller must have a turn.
   */
  async reuseInstall(tree: string, setUp: string, target: string, { isInUse }: { isInUse: boolean }): Promise<string> {
    const { objects, base, offline } = this.options;
    const { installTemplates, settings } = this.context;
    // Without a sandbox a Worker could change a template, and an untrusted ticket must not get private packages.
    if (offline || base.foreign || settings().sandbox.mode !== "on") return setUp;
    const install = await planNpmInstall(objects, tree, setUp);
    // An .npmrc that git ignores would change the install, but is not among its inputs.
    if (!install || (existsSync(join(target, ".npmrc")) && !install.hasNpmrc)) return setUp;
    // A process in the sandbox could replace a workspace by a link at any moment, and so lead the packages outside.
    if (isInUse && install.folders.some((folder) => folder.includes("/"))) return setUp;
    const unpack = async (): Promise<string | undefined> => {
      const isAsOnBase = (await planNpmInstall(objects, base.head, setUp))?.inputs === install.inputs;
      return isAsOnBase && (await objects.isOnPersonsBranchOrTag(base.head)) ? this.unpackOnBase() : undefined;
    };
    const staging = join(this.folder, randomUUID());
    return (await installTemplates.copyTo({ target, staging }, install, unpack, this.options.signal))
      ? install.remainingCommand
      : setUp;
  }

  /** Work that was ended because the whole machine ran short is not to blame, and is repeated once from the start. */
  private async inTurn<T>(work: () => Promise<T>): Promise<T> {
    const attempt = async (): Promise<T> => {
      const turn = await this.context.machine.takeTurn(this.options.owner, this.options.signal, this.createdAt);
      this.turn = turn;
      this.wasMachineShort = false;
      return work().finally(() => turn.release());
    };
    const outcome = await attempt();
    if (!this.wasMachineShort) return outcome;
    await this.close();
    return attempt();
  }

  private async runNow(tree: string, command: string, mode: ScratchRunMode): Promise<CommandRun> {
    const { offline = false } = this.options;
    const { clock, programs, sharedCache } = this.context;
    const prepared = await this.prepareOrReuse(tree, mode);
    const { checkout, history, warnings } = prepared;
    const startMs = clock.now();
    const outcome = await this.inSandbox(prepared, { command, offline: offline && !mode.isTrusted }, (runScript) =>
      runCommandSteps(command, checkout, programs, runScript),
    );
    const durationMs = clock.now() - startMs;
    if (mode.isTrusted) await sharedCache.replaceDownloads(checkout.folders.cache);
    if (mode.inFreshCheckout) await removeFolder(checkout.root);
    return { ...outcome, ...history, command, text: shortenOutput([outcome.text, ...warnings].join("\n")), durationMs };
  }

  private async prepareOrReuse(tree: string, mode: Pick<ScratchRunMode, "inFreshCheckout">): Promise<PreparedScratch> {
    const reused = mode.inFreshCheckout ? undefined : this.preparedByTree.get(tree);
    const prepared = reused ?? (await this.prepare(tree));
    const { checkout, history, keptFiles } = prepared;
    if (!mode.inFreshCheckout) this.preparedByTree.set(tree, prepared);
    // What an earlier command has written is no part of the commit, and must not help this one pass.
    if (reused ?? history.setUp) {
      await checkout.worktree.planRestore(tree, reused ? keptFiles : null);
      await checkout.worktree.applyPlannedRestore();
    }
    return prepared;
  }

  private async prepare(tree: string): Promise<PreparedScratch> {
    const { objects, base, offline, consent, signal } = this.options;
    const { checkoutRoot, sharedCache, settings } = this.context;
    const checkout = await ScratchCheckout.create(this.folder, objects, base.commit);
    // An offline ticket gets its packages from the base's set-up, since nothing that it wrote may have the network.
    const installTree = offline ? base.commit : tree;
    await Promise.all([
      checkout.checkOut(installTree),
      settings().sandbox.mode === "on" && sharedCache.copyDownloadsTo(checkout.folders.cache),
    ]);
    const warnings = base.foreign ? [] : await fetchSubmodules(checkout.worktree, signal);
    const keptFiles = await copyIncludedFiles(checkoutRoot, checkout.worktree.path, this.includePatterns);
    const prepared: PreparedScratch = { checkout, history: { reached: [], blocked: [] }, keptFiles, warnings };
    const command = (await this.findSetUpCommand(installTree)) ?? "";
    const isDenied = consent().denied.includes(command);
    const runSetUp = async (script: string, { offline }: { offline: boolean }): Promise<void> => {
      if (!script || isDenied || prepared.history.setUp?.exitCode) return;
      const { exitCode, text } = await this.inSandbox(prepared, { command, offline }, (run) => run("set-up", script));
      prepared.history.setUp = { command, exitCode, text: shortenOutput(checkout.stripWorktreePath(text)) };
    };
    const { path } = checkout.worktree;
    const rest = isDenied ? "" : await this.reuseInstall(installTree, command, path, { isInUse: false });
    if (rest === EMPTY_COMMAND) prepared.history.setUp = { command, exitCode: 0, text: "" };
    else await runSetUp(rest, { offline: false });
    if (installTree !== tree) {
      await checkout.checkOut(tree);
      const buildSteps = splitCommandSteps(command).filter((step) => !INSTALL_STEP.test(step));
      await runSetUp(buildSteps.join(" && "), { offline: true });
    }
    if (prepared.history.setUp) prepared.keptFiles = (await checkout.worktree.readStatus()).untracked;
    return prepared;
  }

  /** Unpacks the packages of the person's own commit, running no script. Returns the checkout, or undefined on failure. */
  private async unpackOnBase(): Promise<string | undefined> {
    const { objects, base } = this.options;
    const { sharedCache } = this.context;
    const checkout = await ScratchCheckout.create(this.folder, objects, base.head);
    await Promise.all([checkout.checkOut(base.head), sharedCache.copyDownloadsTo(checkout.folders.cache)]);
    const prepared = { checkout, history: { reached: [], blocked: [] } };
    const { exitCode } = await this.inSandbox(prepared, { command: UNPACK_COMMAND, offline: false }, (run) =>
      run("unpack", UNPACK_COMMAND),
    ).catch((error: unknown) => {
      // With no sandbox, a person is asked about the project's own set-up command instead.
      if (error instanceof ApprovalNeededError) return { exitCode: undefined };
      throw error;
    });
    if (exitCode !== 0) return undefined;
    await sharedCache.replaceDownloads(checkout.folders.cache);
    return checkout.worktree.path;
  }

  /** `command` is what a person is asked about if there is no sandbox. No process is left when this returns. */
  private async inSandbox<T>(
    { checkout, history }: Pick<PreparedScratch, "checkout" | "history">,
    { command, offline }: { command: string; offline: boolean },
    work: (runScript: RunScript, environment: RunEnvironment) => Promise<T>,
  ): Promise<T> {
    const { owner, consent, signal } = this.options;
    const { checkoutRoot, store, programs, settings, registries, clock, machine } = this.context;
    const folders = { ...checkout.folders, checkout: checkoutRoot, store, programs };
    const limits = { confined: this.options.offline ?? false, offline };
    const environment = new RunEnvironment(checkout.worktree, folders, settings, registries, limits);
    const commands = new CommandRunner(owner, environment);
    this.commands = commands;
    try {
      signal.throwIfAborted();
      const { approvals, allowed } = consent();
      const request = { job: "", command, approvals, allowed: allowed.includes(command) };
      const permission = await commands.applyApprovals(request);
      if (permission) throw new ApprovalNeededError(permission);
      return await work(async (job, script) => {
        const ended = rejectOnAbort(commands.runToEnd(job, script, clock), signal);
        const tag = toJobTag(folders.output, job);
        const finished = await machine.watchToEnd(owner, { tag, ended, turn: this.turn });
        this.wasMachineShort ||= finished.wasMachineShort;
        history.blocked = [...new Set([...history.blocked, ...finished.blockedHosts])];
        return finished;
      }, environment);
    } finally {
      history.reached = [...new Set([...history.reached, ...environment.network.reachedHosts])];
      await environment.close();
    }
  }
}

function shortenOutput(text: string): string {
  return truncateMiddle(text, MAX_OUTPUT_CHARACTERS, "[…]");
}
