import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Permission } from "../../../domain/approval";
import type { CommandRun } from "../../../domain/command-run";
import type { Consent } from "../../../domain/device";
import { orAbort } from "../../../domain/loop";
import type { OutputOffsets, RunningOutput } from "../../../domain/running-output";
import { bothEnds } from "../../../domain/text";
import { Commands } from "../commands";
import { copyIncluded } from "../included";
import type { Objects } from "../objects";
import { removeFolder } from "../remove-folder";
import { fetchSubmodules } from "../submodules";
import { Workshop } from "../workshop";
import { CHECKS_FOLDER, type CheckMachine } from "./machine";
import { type Execute, runSteps } from "./run-steps";
import { Scratch } from "./scratch";
import { splitSteps } from "./steps";

const KEPT_OUTPUT = 6000;
const INSTALLS = /^(curl|wget) |\b(install|ci|sync|venv|fetch|download)\b/;

/** There is no sandbox, and nobody has allowed the command. */
export class ApprovalNeeded extends Error {
  constructor(readonly permission: Permission) {
    super("A command needs an approval.");
  }
}

export interface ScratchOptions {
  /** Whose checks they are: a ticket, or another user such as `init`. Its folder has their scratch checkouts and runs. */
  owner: string;
  objects: Objects;
  base: { commit: string; head: string; foreign?: boolean };
  setUpOf: (tree: string) => Promise<string | undefined>;
  /** Strangers' words or code drive it, so nothing that it wrote gets the network or the included files. */
  offline?: boolean;
  consent: () => Consent;
  signal: AbortSignal;
}

interface Prepared extends Pick<CommandRun, "setUp" | "reached" | "blocked"> {
  scratch: Scratch;
  /** The untracked files that the set-up has left. */
  kept: string[];
  /** What the checkout lacks, such as a submodule. */
  warnings: string[];
}

/** Runs commands in scratch checkouts, one at a time. Commands on one tree share a checkout, unless one runs `alone`. */
export class ScratchRuns {
  private readonly folder: string;
  private readonly open = new Map<string, Prepared>();
  private commands: Commands | undefined;

  constructor(
    private readonly machine: CheckMachine,
    private readonly options: ScratchOptions,
  ) {
    this.folder = join(machine.store, CHECKS_FOLDER, options.owner, "scratch");
  }

  /** A mark that changes whenever a command prints. */
  async printed(): Promise<string> {
    const names = await readdir(this.folder).catch(() => []);
    const folders = names.map((name) => join(this.folder, name, "output"));
    const logs = await Promise.all(
      folders.map(async (folder) => (await readdir(folder).catch(() => [])).map((name) => join(folder, name))),
    );
    return (await Promise.all(logs.flat().map((log) => stat(log).catch(() => undefined))))
      .map((file) => file?.size)
      .join();
  }

  async output(offsets: OutputOffsets): Promise<RunningOutput[]> {
    return (await this.commands?.output(offsets)) ?? [];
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
    const { clock, programs, shared } = this.machine;
    const notRun = { command, exitCode: null, text: "", errors: [], reached: [], blocked: [], durationMs: 0 };
    if (consent().denied.includes(command)) return notRun;
    const used = alone ? undefined : this.open.get(tree);
    const prepared = used ?? (await this.prepare(tree));
    const { scratch, setUp, kept } = prepared;
    if (!alone) this.open.set(tree, prepared);
    // What a command writes is no part of the commit, and must not help the next one pass.
    if (used ?? setUp) {
      await scratch.tree.mark(tree, used ? kept : null);
      await scratch.tree.recover();
    }
    const started = clock.now();
    const online = !offline || trusted;
    const outcome = await this.inSandbox(prepared, command, online, (execute) =>
      runSteps(command, { scratch, programs, execute }),
    );
    const durationMs = clock.now() - started;
    if (trusted) await shared.replaceDownloads(scratch.folders.cache);
    if (alone) await scratch.remove();
    const { reached, blocked, warnings } = prepared;
    return {
      ...outcome,
      command,
      text: shorten([outcome.text, ...warnings].join("\n")),
      setUp,
      reached,
      blocked,
      durationMs,
    };
  }

  private async prepare(tree: string): Promise<Prepared> {
    const { objects, base, offline, consent, signal } = this.options;
    const { checkout, shared, settings } = this.machine;
    const scratch = await Scratch.make(this.folder, objects.commonDir, base.commit);
    const prepared: Prepared = { scratch, kept: [], warnings: [], reached: [], blocked: [] };
    // An offline ticket gets its packages by the base's set-up, since nothing that it wrote may have the network.
    const first = offline ? base.commit : tree;
    await Promise.all([
      scratch.checkOut(first, objects),
      settings().sandbox.mode === "on" && shared.copyDownloadsTo(scratch.folders.cache),
    ]);
    if (!base.foreign) prepared.warnings = await fetchSubmodules(scratch.tree, signal);
    prepared.kept = await copyIncluded(checkout, scratch.tree.path, this.included());
    const command = await this.options.setUpOf(first);
    const setUp = async (script: string, online: boolean): Promise<void> => {
      if (!command || !script || consent().denied.includes(command) || prepared.setUp?.exitCode) return;
      const { exitCode, text } = await this.inSandbox(prepared, command, online, (execute) =>
        execute("set-up", script),
      );
      prepared.setUp = { command, exitCode, text: shorten(scratch.withoutRoot(text)) };
    };
    await setUp(command ?? "", true);
    if (first !== tree) {
      await scratch.checkOut(tree, objects);
      await setUp(
        splitSteps(command ?? "")
          .filter((step) => !INSTALLS.test(step))
          .join(" && "),
        false,
      );
    }
    return prepared.setUp ? { ...prepared, kept: await scratch.tree.untracked() } : prepared;
  }

  /** `command` is what a person would be asked about. No process is left afterwards. */
  private async inSandbox<T>(
    prepared: Prepared,
    command: string,
    online: boolean,
    work: (execute: Execute) => Promise<T>,
  ): Promise<T> {
    const { owner, offline = false, consent, signal } = this.options;
    const { checkout, store, programs, settings, registries, clock } = this.machine;
    const { tree, folders } = prepared.scratch;
    const workshop = new Workshop(tree, { ...folders, checkout, store, programs }, settings, registries, {
      confined: offline,
      offline: !online,
    });
    const commands = (this.commands = new Commands(owner, workshop, settings));
    try {
      signal.throwIfAborted();
      const { approvals, allowed } = consent();
      const asked = await commands.permit({ job: "", command, approvals, allowed: allowed.includes(command) });
      if (asked) throw new ApprovalNeeded(asked.permission);
      return await work(async (job, script) => {
        const ending = await orAbort(commands.runToEnd(job, script, clock), signal);
        prepared.blocked = [...new Set([...prepared.blocked, ...ending.blocked])];
        return ending;
      });
    } finally {
      prepared.reached = [...new Set([...prepared.reached, ...workshop.gate.reached])];
      await workshop.close();
    }
  }

  included(): string[] {
    return this.options.offline ? [] : this.machine.settings().include;
  }
}

function shorten(text: string): string {
  return bothEnds(text, KEPT_OUTPUT, "[…]");
}
