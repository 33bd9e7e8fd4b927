import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import { assertionFailures, type CommandRun, hasFailed, isLoadError } from "../../../domain/command-run";
import type { ReproduceCall } from "../../../domain/device";
import type { DeviceEntry } from "../../../domain/session";
import { faultOf } from "../../../domain/set-up-fault";
import type { TicketTree } from "../ticket-tree";
import type { CachingRunner } from "./runner";

/** Where a command's programs come from, which is no place for a test. */
const INSTALLED = /^(\.\/)?(node_modules|\.?venv|vendor)\//;
const OUTSIDE = /^(~|\$\{?(HOME|TMPDIR)\}?|\/tmp)\//;
const USAGE_ERROR =
  /^usage: |\b(unknown|unrecognized|unexpected|invalid|illegal|bad) (option|argument|flag)|can(no|')t open /im;

/** Runs a Worker's command on a copy of its files, and records it if it shows a bug. No job may be running. */
export async function reproduce(
  tree: TicketTree,
  { call, command }: ReproduceCall,
  { runner, verifyCommands }: { runner: CachingRunner; verifyCommands: string[] },
): Promise<DeviceEntry> {
  const snapshot = await tree.snapshot();
  const unseen = await unseenFile(tree.path, await runner.trees.paths(snapshot), command);
  if (unseen) {
    const text = `Not run. Git does not see ${unseen}, so nothing could show that it stays the same. Use files that it does not ignore.`;
    return { kind: "result", call, outcome: "refused", text };
  }
  const files = (await tree.objects.changes(tree.start, snapshot)).map(({ path }) => path);
  const isBaseRun = files.length === 0 && verifyCommands.includes(command);
  const run = await (isBaseRun ? runner.run(tree.start, command, "base") : runner.run(snapshot, command, "before"));
  const text = (verdict: string): string => `${run.text}\n[Exit code ${run.exitCode}. ${verdict}]`.trimStart();
  const objection = whyNoReproduction(run);
  if (objection)
    return { kind: "result", call, outcome: "error", text: text(`${objection}, so it reproduces nothing.`) };
  const verdict = `Recorded as failing.${files.length > 0 ? ` Leave ${files.join(", ")} unchanged.` : ""}`;
  return { kind: "result", call, outcome: "ok", text: text(verdict), reproduction: { command, tree: snapshot, files } };
}

function whyNoReproduction(run: CommandRun): string | undefined {
  if (!hasFailed(run)) return run.outcomes?.length === 0 ? "It finds no tests" : "It passes";
  const fault = faultOf(run);
  if (fault?.cause === "hosts" || fault?.cause === "service")
    return `It fails because it cannot reach ${fault.subject}`;
  if (assertionFailures(run).length > 0) return undefined;
  if (fault?.cause === "install") return `The set-up failed before it:\n${run.setUp?.text}\nThat is not the bug`;
  if (fault) return "It did not run";
  if (isLoadError(run.text)) return "It fails to compile or to import, and no test fails";
  return USAGE_ERROR.test(run.text) ? "The command is wrong" : undefined;
}

/** A file that the command names, and that is not among `seen`. */
async function unseenFile(worktree: string, seen: string[], command: string): Promise<string | undefined> {
  for (const word of command.split(/[\s"'=;&|()<>]+/).filter((one) => one && !INSTALLED.test(one))) {
    const isFile = (await lstat(join(worktree, word)).catch(() => undefined))?.isFile();
    if (OUTSIDE.test(word) || (isFile && !seen.includes(posix.normalize(word)))) return word;
  }
  return undefined;
}
