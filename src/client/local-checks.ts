import { join } from "node:path";
import { createProcessOwner, removeAbandonedFolders } from "../adapters/checks/abandoned-folders";
import { CachingCheckRunner } from "../adapters/checks/caching-runner";
import { CHECKS_FOLDER, createCheckContext } from "../adapters/checks/context";
import { ApprovalNeededError, type CheckRunnerOptions } from "../adapters/checks/scratch-runner";
import { systemClock } from "../adapters/clock";
import { removeFolder } from "../adapters/disk/remove-folder";
import { GitObjects } from "../adapters/git/objects";
import { ignoreExitCodeOne, runGit } from "../adapters/git/run-git";
import { createGitTreeStore } from "../adapters/git/trees";
import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import type { Approval } from "../domain/tickets/approval";
import { UserError } from "../lib/errors";
import type { DeviceSettings } from "../ports/device-settings";
import type { TreeStore } from "../ports/tree-store";

/** What a person's own process needs to run a repository's checks, with no ticket. */
export interface LocalCheckOptions {
  paths: RepositoryPaths;
  configuration: Configuration;
  approvals: Approval[];
  /** Asks whether a command may run though there is no sandbox, for the reason `why`. */
  allowUnsandboxed: (command: string, why: string) => Promise<boolean>;
  /** Called when a check begins to wait for its turn on the machine, and when that wait is over. */
  onWaitChange: (isWaiting: boolean) => void;
  signal: AbortSignal;
}

export interface LocalChecks {
  objects: GitObjects;
  trees: TreeStore;
  head: string;
  /** A scratch folder, which is removed when `withLocalChecks` ends. */
  folder: string;
  /**
   * Gives `use` a runner for checks against a base, and deletes its scratch checkouts afterwards.
   * If a command needs approval and gets it, `use` starts again.
   */
  withRunner: <T>(
    base: string | Pick<CheckRunnerOptions, "base" | "offline">,
    setUp: string | null,
    use: (runner: CachingCheckRunner) => Promise<T>,
  ) => Promise<T>;
}

export async function withLocalChecks<T>(
  options: LocalCheckOptions,
  use: (checks: LocalChecks) => Promise<T>,
): Promise<T> {
  const { configuration, approvals, signal } = options;
  const { checkout, store, programs } = options.paths;
  const objects = GitObjects.forCheckout(checkout);
  const head = await requireHeadCommit(checkout.root);
  const settings = (): DeviceSettings => configuration.device;
  const context = createCheckContext({ checkoutRoot: checkout.root, store, programs, settings, clock: systemClock });
  await removeAbandonedFolders(store);
  const owner = createProcessOwner();
  const consent = { approvals, allowed: [] as string[], denied: [], notBefore: systemClock.now() };
  let wasWaiting = false;
  context.machine.onChange(() => {
    const isWaiting = context.machine.listWaits().has(owner);
    if (isWaiting !== wasWaiting) options.onWaitChange(isWaiting);
    wasWaiting = isWaiting;
  });

  const withRunner: LocalChecks["withRunner"] = async (base, setUp, work) => {
    const trust = typeof base === "string" ? { base: { commit: base, head: base } } : base;
    const runner = new CachingCheckRunner(context, { owner, objects, ...trust, setUp, consent: () => consent, signal });
    try {
      return await work(runner).finally(() => runner.close());
    } catch (error) {
      if (!(error instanceof ApprovalNeededError) || error.permission.kind !== "command") throw error;
      const { command, why } = error.permission;
      if (!(await options.allowUnsandboxed(command, why))) throw new UserError(`${why} So \`${command}\` was not run.`);
      consent.allowed.push(command);
      return withRunner(base, setUp, work);
    }
  };
  const folder = join(store, CHECKS_FOLDER, owner);
  try {
    return await use({ objects, trees: createGitTreeStore(objects), head, folder, withRunner });
  } finally {
    await removeFolder(folder);
  }
}

export async function requireHeadCommit(root: string): Promise<string> {
  const head = await runGit(root, ["rev-parse", "--verify", "--quiet", "HEAD"]).catch(ignoreExitCodeOne);
  if (!head) throw new UserError("This repository has no commit yet. Commit its files, then try again.");
  return head;
}
