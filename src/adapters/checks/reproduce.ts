import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import type { ReproduceCall } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import {
  type CommandRun,
  hasRunFailed,
  isLoadError,
  listAssertionFailures,
} from "../../domain/verification/command-run";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import type { TicketWorktree } from "../git/ticket-worktree";
import type { CachingCheckRunner } from "./caching-runner";

/** Where a command's programs come from, which is no place for a test. */
const INSTALLED_PACKAGE_PATH = /^(\.\/)?(node_modules|\.?venv|vendor)\//;
const PATH_OUTSIDE_WORKTREE = /^(~|\$\{?(HOME|TMPDIR)\}?|\/tmp)\//;
const USAGE_ERROR =
  /^usage: |\b(unknown|unrecognized|unexpected|invalid|illegal|bad) (option|argument|flag)|can(no|')t open /im;

/** Runs a Worker's command on a copy of its files, and records it if it shows a bug. No job may be running. */
export async function runReproduction(
  tree: TicketWorktree,
  { call, command }: ReproduceCall,
  { runner, verifyCommands }: { runner: CachingCheckRunner; verifyCommands: string[] },
): Promise<DeviceEntry> {
  const snapshot = await tree.snapshotFiles();
  const unseen = await findFileOutsideSnapshot(tree.path, await runner.trees.listPaths(snapshot), command);
  if (unseen) {
    const text = `Not run. Git does not see ${unseen}, so nothing could show that it stays the same. Use files that it does not ignore.`;
    return { kind: "result", call, outcome: "refused", text };
  }
  const files = (await tree.objects.listChanges(tree.baseCommit, snapshot)).map(({ path }) => path);
  const isBaseRun = files.length === 0 && verifyCommands.includes(command);
  const run = await (isBaseRun
    ? runner.run(tree.baseCommit, command, "base")
    : runner.run(snapshot, command, "before"));
  const text = (verdict: string): string => `${run.text}\n[Exit code ${run.exitCode}. ${verdict}]`.trimStart();
  const objection = explainWhyNotReproduced(run);
  if (objection)
    return { kind: "result", call, outcome: "error", text: text(`${objection}, so it reproduces nothing.`) };
  const verdict = `Recorded as failing.${files.length > 0 ? ` Leave ${files.join(", ")} unchanged.` : ""}`;
  return { kind: "result", call, outcome: "ok", text: text(verdict), reproduction: { command, tree: snapshot, files } };
}

function explainWhyNotReproduced(run: CommandRun): string | undefined {
  if (!hasRunFailed(run)) return run.outcomes?.length === 0 ? "It finds no tests" : "It passes";
  const fault = findSetUpFault(run);
  if (fault?.cause === "hosts" || fault?.cause === "service")
    return `It fails because it cannot reach ${fault.subject}`;
  if (listAssertionFailures(run).length > 0) return undefined;
  if (fault?.cause === "install") return `The set-up failed before it:\n${run.setUp?.text}\nThat is not the bug`;
  if (fault) return "It did not run";
  if (isLoadError(run.text)) return "It fails to compile or to import, and no test fails";
  return USAGE_ERROR.test(run.text) ? "The command is wrong" : undefined;
}

/** A file that the command names, and that is not among `seen`. */
async function findFileOutsideSnapshot(worktree: string, seen: string[], command: string): Promise<string | undefined> {
  for (const word of command.split(/[\s"'=;&|()<>]+/).filter((one) => one && !INSTALLED_PACKAGE_PATH.test(one))) {
    const isFile = (await lstat(join(worktree, word)).catch(() => undefined))?.isFile();
    if (PATH_OUTSIDE_WORKTREE.test(word) || (isFile && !seen.includes(posix.normalize(word)))) return word;
  }
  return undefined;
}
