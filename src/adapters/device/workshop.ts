import { setTimeout } from "node:timers/promises";
import { hostOf, localPort } from "../../domain/host";
import { messageOf, Refusal } from "../../domain/refusal";
import { type Bench, localBench } from "./bench";
import { commandEnvironment } from "./environment";
import { git, splitNul } from "./git";
import { Gate } from "./sandbox/gate";
import { viewOfGit } from "./sandbox/git-view";
import type { SandboxPlace } from "./sandbox/policy";
import { MANIFESTS, type Registries } from "./sandbox/registries";
import { type Access, hasSandbox, Sandbox } from "./sandbox/sandbox";
import type { DeviceSettings } from "./settings";
import type { TicketTree } from "./ticket-tree";

const RETRY_WAITS_MS = [250, 1000];

export const NEEDS_SANDBOX = "An investigation, or work on a fork's code, runs only in the sandbox.";

export type Folders = Omit<SandboxPlace, "worktree" | "gitDir" | "commonDir" | "submodules" | "git" | "readable">;

/** Where programs run: in the sandbox, or else on the plain bench, for the reason `bare`. */
export type Ground = { bench: Sandbox; bare?: undefined } | { bench: Bench; bare: string };

/** The processes of one run of a ticket. Its sandbox starts when the first program needs it, and lasts to the end. */
export class Workshop {
  readonly gate: Gate;
  private readonly plain: Bench;
  private sandbox: Promise<Sandbox | string> | undefined;
  private probing: Promise<string[]> | undefined;
  private closed = false;

  constructor(
    readonly tree: TicketTree,
    private readonly folders: Folders,
    private readonly settings: () => DeviceSettings,
    private readonly registries: () => Promise<Registries>,
    /** If `confined`, nothing runs without the sandbox. If `offline`, that reaches nothing. */
    readonly limits: { confined: boolean; offline: boolean },
  ) {
    this.gate = new Gate(
      registries,
      () => settings().sandbox.hosts,
      () => this.projectHosts(),
    );
    this.plain = localBench({ worktree: tree.path, gitDir: tree.gitDir, output: folders.output }, commandEnvironment());
  }

  /**
   * Files are touched from inside the sandbox while there is one, since a command could swap a folder for a link
   * between our check of a path and its use. Until then, nothing of the Worker's runs.
   */
  async forFiles(): Promise<Bench> {
    const sandbox = await this.sandbox;
    return sandbox instanceof Sandbox ? sandbox : this.plain;
  }

  async forPrograms(): Promise<Ground> {
    if (this.closed) throw new Error("The ticket is no longer running.");
    const sandbox =
      this.settings().sandbox.mode === "on"
        ? await (this.sandbox ??= this.startSandbox(RETRY_WAITS_MS).catch(messageOf))
        : "The sandbox is turned off in the settings.";
    if (typeof sandbox === "string" && this.limits.confined) throw new Refusal(`${NEEDS_SANDBOX} ${sandbox}`);
    return typeof sandbox === "string" ? { bench: this.plain, bare: sandbox } : { bench: sandbox };
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([this.plain.close(), (await this.forFiles()).close()]);
  }

  /** The worktree is looked at each time, since a Worker may add the project's first manifest of a kind. */
  private projectHosts(): Promise<string[]> {
    const patterns = MANIFESTS.map((name) => `*${name}`);
    return (this.probing ??= this.tree
      .git(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ...patterns])
      .then(async (files) => (await this.registries()).hostsFor(splitNul(files)))
      .catch(() => [])
      .finally(() => (this.probing = undefined)));
  }

  /** Git's own words are not passed on, since they may quote an address with its login. */
  private async fetchObjects(remote: string | undefined, ids: string[]): Promise<void> {
    if (!remote) return;
    const { commonDir } = this.tree;
    const flags = ["--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin"];
    await git(commonDir, ["fetch", ...flags, "--", remote], {
      env: { GIT_DIR: commonDir },
      config: ["fetch.negotiationAlgorithm=noop"],
      input: `${ids.join("\n")}\n`,
    }).catch((cause: unknown) => {
      throw new Refusal(`This partial clone lacks those files, and they cannot be fetched from ${remote}.`, { cause });
    });
  }

  /** A busy machine can fail a start that would work a moment later. */
  private async startSandbox([waitMs, ...later]: number[]): Promise<Sandbox> {
    try {
      return await this.trySandbox();
    } catch (error) {
      if (waitMs === undefined || this.closed || !hasSandbox()) throw error;
      await setTimeout(waitMs);
      return this.startSandbox(later);
    }
  }

  private async trySandbox(): Promise<Sandbox> {
    const { tree } = this;
    const [registries, submodules, view] = await Promise.all([this.registries(), tree.submodules(), viewOfGit(tree)]);
    const place = {
      ...this.folders,
      worktree: tree.path,
      gitDir: tree.gitDir,
      commonDir: tree.commonDir,
      submodules,
      git: view,
      readable: this.settings().sandbox.readable,
    };
    // An install from a lockfile goes straight to the files, with no visit to the index.
    const { confined, offline } = this.limits;
    if (!offline && (await tree.git(["ls-files", "--", "*uv.lock", "*pdm.lock", "*pylock.toml"])))
      await this.gate.learnFileHosts(() => true);
    // A tool would give up on a connection that waited for a slow probe.
    const probed = offline ? [] : await this.projectHosts();
    // Code that must be confined is not trusted with private packages, even while it may go online.
    const logins = confined || offline ? [] : registries.logins;
    const access: Access = { allows: this.gate.admit, fetchObjects: (ids) => this.fetchObjects(view.promisor, ids) };
    const sandbox = await Sandbox.start(place, { ...registries, logins }, offline ? undefined : access);
    // A Worker can kill its own sandbox. Its next command then gets a new one.
    void sandbox.closed.then(() => (this.sandbox = undefined));
    if (offline) return sandbox;
    const services = [
      ...registries.hosts,
      ...probed,
      ...this.settings().sandbox.hosts.flatMap((entry) => hostOf(entry) ?? []),
    ];
    await Promise.allSettled(services.flatMap((host) => localPort(host) ?? []).map((port) => sandbox.forward(port)));
    return sandbox;
  }
}
