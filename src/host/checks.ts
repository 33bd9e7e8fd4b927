import { randomUUID } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { systemClock } from "../adapters/clock";
import { checkMachine, CHECKS_FOLDER } from "../adapters/device/checks/machine";
import { CachingRunner } from "../adapters/device/checks/runner";
import { ApprovalNeeded } from "../adapters/device/checks/scratch-runs";
import { gitTrees } from "../adapters/device/checks/trees";
import { git, ifNone } from "../adapters/device/git";
import { Objects } from "../adapters/device/objects";
import { removeFolder } from "../adapters/device/remove-folder";
import type { Approval } from "../domain/approval";
import { codeOf, ifMissing, Refusal } from "../domain/refusal";
import type { CheckRunner, Trees } from "../domain/verification";
import type { Configuration } from "./configuration";
import type { Site } from "./site";

/** What a person's own process needs to run a repository's checks, with no ticket. */
export interface CheckOptions {
  site: Site;
  configuration: Configuration;
  approvals: Approval[];
  /** Asks whether a command may run though there is no sandbox, for the reason `why`. */
  allowUnsandboxed: (command: string, why: string) => Promise<boolean>;
  signal: AbortSignal;
}

export interface Checks {
  objects: Objects;
  trees: Trees;
  head: string;
  /** A folder that is removed afterwards. */
  folder: string;
  /** Runs checks against a base. Their scratch checkouts are gone when `use` ends. */
  against: <T>(base: string, setUp: string | null, use: (runner: CheckRunner) => Promise<T>) => Promise<T>;
}

export async function withChecks<T>(options: CheckOptions, use: (checks: Checks) => Promise<T>): Promise<T> {
  const { site, configuration, approvals, signal } = options;
  const { checkout, store, programs } = site;
  const objects = Objects.of(checkout);
  const head = await headOf(checkout.root);
  const machine = checkMachine({
    checkout: checkout.root,
    store,
    programs,
    settings: () => configuration.device,
    clock: systemClock,
  });
  await removeLeftovers(join(store, CHECKS_FOLDER));
  const owner = `run-${process.pid}-${randomUUID().slice(0, 8)}`;
  const consent = { approvals, allowed: [] as string[], denied: [], notBefore: systemClock.now() };

  const against: Checks["against"] = async (commit, setUp, work) => {
    const runner = new CachingRunner(machine, {
      owner,
      objects,
      base: { commit, head: commit },
      setUp,
      consent: () => consent,
      signal,
    });
    try {
      return await work(runner).finally(() => runner.close());
    } catch (error) {
      if (!(error instanceof ApprovalNeeded) || error.permission.kind !== "command") throw error;
      const { command, why } = error.permission;
      if (!(await options.allowUnsandboxed(command, why))) throw new Refusal(`${why} So \`${command}\` was not run.`);
      consent.allowed.push(command);
      return against(commit, setUp, work);
    }
  };
  const folder = join(store, CHECKS_FOLDER, owner);
  try {
    return await use({ objects, trees: gitTrees(objects), head, folder, against });
  } finally {
    await removeFolder(folder);
  }
}

/** Removes the folders of processes that were killed. */
async function removeLeftovers(folder: string): Promise<void> {
  for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
    const pid = /^run-(\d+)-/.exec(name)?.[1];
    if (pid && !isAlive(Number(pid))) await removeFolder(join(folder, name));
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

export async function headOf(root: string): Promise<string> {
  const head = await git(root, ["rev-parse", "--verify", "--quiet", "HEAD"]).catch(ifNone);
  if (!head) throw new Refusal("This repository has no commit yet. Commit its files, then try again.");
  return head;
}
