import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import type { ReproduceCall } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import {
  type CommandRun,
  hasRunFailed,
  isLoadError,
  listAssertionFailures,
  wasKilled,
} from "../../domain/verification/command-run";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import type { TicketWorktree } from "../git/ticket-worktree";
import type { CachingCheckRunner } from "./caching-runner";

/** A path in one of these folders names an installed program, and not a test. */
const INSTALLED_PACKAGE_PATH = /^(\.\/)?(node_modules|\.?venv|vendor)\//;
const PATH_OUTSIDE_WORKTREE = /^(~|\$\{?(HOME|TMPDIR)\}?|\/tmp)\//;
const USAGE_ERROR =
  /^usage: |\b(unknown|unrecognized|unexpected|invalid|illegal|bad) (option|argument|flag)|can(no|')t open /im;

/** Runs a Worker's command on `tree`, a copy of its files, and records the command if it shows a bug. */
export async function runReproduction(
  worktree: TicketWorktree,
  { call, command, tree }: ReproduceCall & { tree: string },
  { runner, verifyCommands }: { runner: CachingCheckRunner; verifyCommands: string[] },
): Promise<DeviceEntry> {
  const outsideFile = await findFileOutsideSnapshot(worktree.path, await runner.scratch.trees.listPaths(tree), command);
  if (outsideFile) {
    const text = `Not run. Git does not see ${outsideFile}, so nothing could show that it stays the same. Use files that it does not ignore.`;
    return { kind: "result", call, outcome: "refused", text };
  }
  const files = (await worktree.objects.listChanges(worktree.baseCommit, tree)).map(({ path }) => path);
  const isBaseRun = files.length === 0 && verifyCommands.includes(command);
  const run = await (isBaseRun
    ? runner.run(worktree.baseCommit, command, "base")
    : runner.run(tree, command, "before"));
  const describe = (verdict: string): string => `${run.text}\n[Exit code ${run.exitCode}. ${verdict}]`.trimStart();
  const reason = explainWhyNotReproduced(run);
  if (reason) return { kind: "result", call, outcome: "error", text: describe(`${reason}, so it reproduces nothing.`) };
  const text = describe(`Recorded as failing.${files.length > 0 ? ` Leave ${files.join(", ")} unchanged.` : ""}`);
  return { kind: "result", call, outcome: "ok", text, reproduction: { command, tree, files } };
}

function explainWhyNotReproduced(run: CommandRun): string | undefined {
  if (!hasRunFailed(run)) return run.outcomes?.length === 0 ? "It finds no tests" : "It passes";
  if (wasKilled(run)) return "It was killed";
  const fault = findSetUpFault(run);
  if (fault?.cause === "hosts" || fault?.cause === "service")
    return `It fails because it cannot reach ${fault.subject}`;
  if (listAssertionFailures(run).length > 0) return undefined;
  if (fault?.cause === "install") return `The set-up failed before it:\n${run.setUp?.text}\nThat is not the bug`;
  if (fault) return "It did not run";
  if (isLoadError(run.text)) return "It fails to compile or to import, and no test fails";
  return USAGE_ERROR.test(run.text) ? "The command is wrong" : undefined;
}

/** Finds a file that the command names, but that is not among the snapshot's `paths`. */
async function findFileOutsideSnapshot(root: string, paths: string[], command: string): Promise<string | undefined> {
  for (const word of command.split(/[\s"'=;&|()<>]+/).filter((word) => word && !INSTALLED_PACKAGE_PATH.test(word))) {
    const isFile = (await lstat(join(root, word)).catch(() => undefined))?.isFile();
    if (PATH_OUTSIDE_WORKTREE.test(word) || (isFile && !paths.includes(posix.normalize(word)))) return word;
  }
  return undefined;
}
