import { type CommandRun, hasRunFailed } from "../../domain/verification/command-run";
import { isTestFile } from "../../domain/verification/file-kinds";
import { findSetUpFault, type SetUpFault } from "../../domain/verification/set-up-fault";
import type { CheckRunner } from "../../ports/check-runner";
import type { TreeStore } from "../../ports/tree-store";

/** One verify command's runs on a result and on its base. */
export interface RunPair {
  result: CommandRun;
  /** Absent if there was nothing to learn from it. */
  base?: CommandRun;
  fault?: SetUpFault;
}

export async function runOnResultAndBase(
  { command, tree, on }: { command: string; tree: string; on: string },
  trees: TreeStore,
  runner: CheckRunner,
): Promise<RunPair> {
  const early = (await runner.needsBaseFirst(on)) ? await runner.run(on, command, "base") : undefined;
  const result = await runner.run(tree, command, "verify");
  if (result.exitCode === null) return { result };
  // Even a run that passes is compared, because it may pass by no longer running the base's tests.
  const needsBase =
    hasRunFailed(result) || result.outcomes !== undefined || (await trees.listPaths(on)).some(isTestFile);
  const base = early ?? (needsBase ? await runner.run(on, command, "base") : undefined);
  return { result, base, fault: base && hasRunFailed(result) ? findSharedFault(result, base) : undefined };
}

/** A command that starts on the base and not on the result was broken by the ticket. No ticket can supply a service. */
function findSharedFault(result: CommandRun, base: CommandRun): SetUpFault | undefined {
  const [now, before] = [findSetUpFault(result), findSetUpFault(base)];
  if (now?.cause === "service") return now;
  return now?.cause === before?.cause ? before : undefined;
}
