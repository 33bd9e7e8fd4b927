import { setTimeout } from "node:timers/promises";
import { getErrorMessage, UserError } from "../../lib/errors";
import { getLocalPort, normalizeHost } from "../../lib/url";
import type { DeviceSettings } from "../../ports/device-settings";
import { createLocalExecutor, type Executor } from "../executor/executor";
import { runGit, splitNul } from "../git/run-git";
import type { TicketWorktree } from "../git/ticket-worktree";
import { commandEnvironment } from "../process/environment";
import type { SandboxPaths } from "./file-policy";
import { readGitView } from "./git-view";
import { NetworkPolicy } from "./network-policy";
import { type PackageRegistries, PROBED_MANIFESTS } from "./registries";
import { isSandboxSupported, Sandbox, type SandboxNetworkAccess } from "./sandbox";

const RETRY_DELAYS_MS = [250, 1000];

export const SANDBOX_REQUIRED_MESSAGE = "An investigation, or work on a fork's code, runs only in the sandbox.";

export type RunFolders = Omit<SandboxPaths, "worktree" | "gitDir" | "commonDir" | "submodules" | "git" | "readable">;

/** Where programs run: in the sandbox, or else on the plain bench, for the reason `bare`. */
export type ProgramExecutor = { bench: Sandbox; bare?: undefined } | { bench: Executor; bare: string };

/** The processes of one run of a ticket. Its sandbox starts when the first program needs it, and lasts to the end. */
export class RunEnvironment {
  readonly network: NetworkPolicy;
  private readonly plain: Executor;
  private sandbox: Promise<Sandbox | string> | undefined;
  private probing: Promise<string[]> | undefined;
  private closed = false;

  constructor(
    readonly worktree: TicketWorktree,
    private readonly folders: RunFolders,
    private readonly settings: () => DeviceSettings,
    private readonly registries: () => Promise<PackageRegistries>,
    /** If `confined`, nothing runs without the sandbox. If `offline`, that reaches nothing. */
    readonly limits: { confined: boolean; offline: boolean },
  ) {
    this.network = new NetworkPolicy(
      registries,
      () => settings().sandbox.hosts,
      () => this.projectHosts(),
    );
    this.plain = createLocalExecutor(
      { worktree: worktree.path, gitDir: worktree.gitDir, output: folders.output },
      commandEnvironment(),
    );
  }

  /**
   * Files are touched from inside the sandbox while there is one, since a command could swap a folder for a link
   * between our check of a path and its use. Until then, nothing of the Worker's runs.
   */
  async getFileExecutor(): Promise<Executor> {
    const sandbox = await this.sandbox;
    return sandbox instanceof Sandbox ? sandbox : this.plain;
  }

  async getProgramExecutor(): Promise<ProgramExecutor> {
    if (this.closed) throw new Error("The ticket is no longer running.");
    const sandbox =
      this.settings().sandbox.mode === "on"
        ? await (this.sandbox ??= this.startSandbox(RETRY_DELAYS_MS).catch(getErrorMessage))
        : "The sandbox is turned off in the settings.";
    if (typeof sandbox === "string" && this.limits.confined)
      throw new UserError(`${SANDBOX_REQUIRED_MESSAGE} ${sandbox}`);
    return typeof sandbox === "string" ? { bench: this.plain, bare: sandbox } : { bench: sandbox };
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([this.plain.close(), (await this.getFileExecutor()).close()]);
  }

  /** The worktree is looked at each time, since a Worker may add the project's first manifest of a kind. */
  private projectHosts(): Promise<string[]> {
    const patterns = PROBED_MANIFESTS.map((name) => `*${name}`);
    return (this.probing ??= this.worktree
      .runGit(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ...patterns])
      .then(async (files) => (await this.registries()).findProjectHosts(splitNul(files)))
      .catch(() => [])
      .finally(() => (this.probing = undefined)));
  }

  /** Git's own words are not passed on, since they may quote an address with its login. */
  private async fetchObjects(remote: string | undefined, ids: string[]): Promise<void> {
    if (!remote) return;
    const { commonDir } = this.worktree;
    const flags = ["--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin"];
    await runGit(commonDir, ["fetch", ...flags, "--", remote], {
      env: { GIT_DIR: commonDir },
      config: ["fetch.negotiationAlgorithm=noop"],
      input: `${ids.join("\n")}\n`,
    }).catch((cause: unknown) => {
      throw new UserError(`This partial clone lacks those files, and they cannot be fetched from ${remote}.`, {
        cause,
      });
    });
  }

  /** A busy machine can fail a start that would work a moment later. */
  private async startSandbox([waitMs, ...later]: number[]): Promise<Sandbox> {
    try {
      return await this.trySandbox();
    } catch (error) {
      if (waitMs === undefined || this.closed || !isSandboxSupported()) throw error;
      await setTimeout(waitMs);
      return this.startSandbox(later);
    }
  }

  private async trySandbox(): Promise<Sandbox> {
    const { worktree: tree } = this;
    const [registries, submodules, view] = await Promise.all([
      this.registries(),
      tree.listSubmodules(),
      readGitView(tree),
    ]);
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
    if (!offline && (await tree.runGit(["ls-files", "--", "*uv.lock", "*pdm.lock", "*pylock.toml"])))
      await this.network.allowPythonFileHosts(() => true);
    // A tool would give up on a connection that waited for a slow probe.
    const probed = offline ? [] : await this.projectHosts();
    // Code that must be confined is not trusted with private packages, even while it may go online.
    const logins = confined || offline ? [] : registries.logins;
    const access: SandboxNetworkAccess = {
      isHostAllowed: this.network.checkConnection,
      fetchObjects: (ids) => this.fetchObjects(view.promisorRemote, ids),
    };
    const sandbox = await Sandbox.start(place, { ...registries, logins }, offline ? undefined : access);
    // A Worker can kill its own sandbox. Its next command then gets a new one.
    void sandbox.closed.then(() => (this.sandbox = undefined));
    if (offline) return sandbox;
    const services = [
      ...registries.hosts,
      ...probed,
      ...this.settings().sandbox.hosts.flatMap((entry) => normalizeHost(entry) ?? []),
    ];
    await Promise.allSettled(
      services.flatMap((host) => getLocalPort(host) ?? []).map((port) => sandbox.forwardPort(port)),
    );
    return sandbox;
  }
}
