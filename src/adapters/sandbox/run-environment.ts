import { setTimeout } from "node:timers/promises";
import { getErrorMessage, UserError } from "../../lib/errors";
import { getLocalPort, normalizeHost } from "../../lib/url";
import type { DeviceSettings } from "../../ports/device-settings";
import { createLocalExecutor, type Executor } from "../executor/executor";
import type { TicketWorktree } from "../git/ticket-worktree";
import { commandEnvironment } from "../process/environment";
import type { SandboxPaths } from "./file-policy";
import { listBrowserPaths } from "./find-browser";
import { readGitView } from "./git-view";
import { addIdleSandbox, removeIdleSandbox } from "./idle-sandboxes";
import { NetworkPolicy } from "./network-policy";
import { type PackageRegistries, PROBED_MANIFESTS } from "./registries";
import { isSandboxSupported, Sandbox, type SandboxNetworkAccess } from "./sandbox";

const RETRY_DELAYS_MS = [250, 1000];
const PYTHON_LOCKFILES = ["*uv.lock", "*pdm.lock", "*pylock.toml"];

export const SANDBOX_REQUIRED_MESSAGE = "An investigation, or work on a fork's code, runs only in the sandbox.";

type RunFolders = Omit<SandboxPaths, "worktree" | "gitDir" | "commonDir" | "submodules" | "git" | "readable">;

type ProgramExecutor = { executor: Sandbox; whyNoSandbox?: undefined } | { executor: Executor; whyNoSandbox: string };

/**
 * Decides where the files and programs of one run are handled. The sandbox starts when a program needs it. While it is
 * empty and nobody keeps it open, it may be closed to save memory, and the next program starts another.
 */
export class RunEnvironment {
  readonly network: NetworkPolicy;
  /** A sandbox that starts from now on can also read these files. */
  readonly readable = new Set<string>();
  private readonly localExecutor: Executor;
  /** Resolves with the reason if the sandbox could not start. */
  private sandbox: Promise<Sandbox | string> | undefined;
  private pendingProjectHosts: Promise<string[]> | undefined;
  private suspension: Promise<void> | undefined;
  private readonly users = new Set<symbol>();
  private readonly localFileWork = new Set<Promise<unknown>>();
  private readonly approvedPorts = new Set<number>();
  private isClosed = false;

  constructor(
    readonly worktree: TicketWorktree,
    readonly folders: RunFolders,
    readonly settings: () => DeviceSettings,
    private readonly registries: () => Promise<PackageRegistries>,
    /** If `confined`, no program runs outside the sandbox. If `offline`, the sandbox reaches no host. */
    readonly limits: { confined: boolean; offline: boolean },
  ) {
    const listedHosts = (): string[] => settings().sandbox.hosts;
    this.network = new NetworkPolicy(registries, listedHosts, () => this.findProjectHosts());
    this.localExecutor = createLocalExecutor({ ...worktree.paths, output: folders.output }, commandEnvironment());
  }

  /** Keeps the sandbox, or the next one to start, from being closed as idle until the returned function is called. */
  keepOpen(): () => void {
    const user = Symbol();
    this.users.add(user);
    removeIdleSandbox(this.suspend);
    return () => {
      if (this.users.delete(user) && this.users.size === 0) this.markIdleOnceEmpty().catch(() => undefined);
    };
  }

  async whileOpen<T>(work: () => Promise<T>): Promise<T> {
    const release = this.keepOpen();
    return work().finally(release);
  }

  /**
   * While there is a sandbox, files are handled inside it, because a command could swap a folder for a link between the
   * check of a path and its use. `work` must not start a program, since a new sandbox waits for it to end.
   */
  useFiles<T>(work: (executor: Executor) => Promise<T>): Promise<T> {
    return this.whileOpen(async () => {
      await this.suspension;
      // Only on Linux does every process end with its sandbox.
      if (this.suspension && process.platform !== "linux") await this.getProgramExecutor();
      const sandbox = await this.sandbox;
      if (sandbox instanceof Sandbox) return work(sandbox);
      const result = work(this.localExecutor);
      this.localFileWork.add(result);
      return result.finally(() => this.localFileWork.delete(result));
    });
  }

  /** The executor stays usable only while the caller keeps the sandbox open. */
  async getProgramExecutor(): Promise<ProgramExecutor> {
    await this.suspension;
    if (this.isClosed) throw new Error("The ticket is no longer running.");
    const sandboxOrReason =
      this.settings().sandbox.mode === "on"
        ? await (this.sandbox ??= this.startSandboxWithRetries(RETRY_DELAYS_MS).catch(getErrorMessage))
        : "The sandbox is turned off in the settings.";
    if (typeof sandboxOrReason !== "string") return { executor: sandboxOrReason };
    if (this.limits.confined) throw new UserError(`${SANDBOX_REQUIRED_MESSAGE} ${sandboxOrReason}`);
    return { executor: this.localExecutor, whyNoSandbox: sandboxOrReason };
  }

  /** Makes an approved local service answer in the sandbox, and in those that replace it. */
  async forwardPort(sandbox: Sandbox, port: number): Promise<void> {
    await sandbox.forwardPort(port);
    this.approvedPorts.add(port);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const sandbox = await this.sandbox;
    await Promise.all([this.localExecutor.close(), sandbox instanceof Sandbox && sandbox.close()]);
  }

  private async markIdleOnceEmpty(): Promise<void> {
    const sandbox = await this.sandbox;
    if (!(sandbox instanceof Sandbox)) return;
    await sandbox.waitUntilEmpty();
    if (this.users.size === 0 && !this.isClosed) addIdleSandbox(this.suspend);
  }

  private readonly suspend = (): void => {
    const suspended = this.sandbox?.then((sandbox) => (sandbox instanceof Sandbox ? sandbox.suspend() : undefined));
    this.suspension = suspended?.catch(() => undefined);
  };

  /** Reads the worktree each time, since a Worker may add the project's first manifest of some kind. */
  private findProjectHosts(): Promise<string[]> {
    this.pendingProjectHosts ??= this.worktree
      .listFiles("--cached", "--others", "--exclude-standard", "--", ...PROBED_MANIFESTS.map((name) => `*${name}`))
      .then(async (manifests) => (await this.registries()).findProjectHosts(manifests))
      .catch(() => [])
      .finally(() => (this.pendingProjectHosts = undefined));
    return this.pendingProjectHosts;
  }

  private async fetchMissingObjects(remote: string | undefined, ids: string[]): Promise<void> {
    if (!remote) return;
    const flags = ["--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin"];
    const options = { config: ["fetch.negotiationAlgorithm=noop"], input: `${ids.join("\n")}\n` };
    await this.worktree.objects.runGit(["fetch", ...flags, "--", remote], options).catch((cause: unknown) => {
      // Git's own message stays out of the sandbox, since it may quote an address with a login.
      const message = `This partial clone lacks those files, and they cannot be fetched from ${remote}.`;
      throw new UserError(message, { cause });
    });
  }

  /** On a busy machine a start can fail, and then work a moment later. */
  private async startSandboxWithRetries([delayMs, ...laterDelaysMs]: number[]): Promise<Sandbox> {
    try {
      return await this.startSandbox();
    } catch (error) {
      if (delayMs === undefined || this.isClosed || !isSandboxSupported()) throw error;
      await setTimeout(delayMs);
      return this.startSandboxWithRetries(laterDelaysMs);
    }
  }

  private async startSandbox(): Promise<Sandbox> {
    const { worktree, network } = this;
    const { confined, offline } = this.limits;
    const [registries, submodules, git] = await Promise.all([
      this.registries(),
      worktree.listSubmodules(),
      readGitView(worktree),
    ]);
    const browserPaths = listBrowserPaths(this.settings().browserPath);
    const readable = [...this.settings().sandbox.readable, ...this.readable, ...browserPaths];
    const paths = { ...this.folders, ...worktree.paths, commonDir: worktree.commonDir, submodules, git, readable };
    // An install from a Python lockfile goes straight to the file hosts, without visiting the index that names them.
    if (!offline && (await worktree.listFiles("--", ...PYTHON_LOCKFILES)).length > 0)
      await network.allowPythonFileHosts(() => true);
    // These hosts are looked up in advance, because a tool would give up on a connection that waited for the lookup.
    const projectHosts = offline ? [] : await this.findProjectHosts();
    // Code that must be confined is not trusted with private packages, even while it may go online.
    const logins = confined || offline ? [] : registries.logins;
    const access: SandboxNetworkAccess = {
      isHostAllowed: network.checkConnection,
      fetchObjects: (ids) => this.fetchMissingObjects(git.promisorRemote, ids),
    };
    const sandbox = await Sandbox.start(paths, { ...registries, logins }, offline ? undefined : access);
    // A Worker can kill its own sandbox. Its next command then gets a new one.
    void sandbox.closed.then(() => {
      this.sandbox = undefined;
      removeIdleSandbox(this.suspend);
    });
    await Promise.allSettled(this.localFileWork);
    if (offline) return sandbox;
    const { hosts } = this.settings().sandbox;
    const allowedHosts = [...registries.hosts, ...projectHosts, ...hosts.flatMap((host) => normalizeHost(host) ?? [])];
    const localPorts = allowedHosts.flatMap((host) => getLocalPort(host) ?? []);
    await Promise.allSettled(
      [...new Set([...localPorts, ...this.approvedPorts])].map((port) => sandbox.forwardPort(port)),
    );
    return sandbox;
  }
}
