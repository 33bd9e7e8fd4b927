import { type CommandRun, hasRunFailed } from "../../domain/verification/command-run";
import { isTestFile } from "../../domain/verification/file-kinds";
import { findSetUpFault, type SetUpFault } from "../../domain/verification/set-up-fault";
import type { Assessment } from "./context";

/** A verify command's runs on a result and on its base. */
export interface RunPair {
  result: CommandRun;
  /** Absent if a run on the base would show nothing. */
  base?: CommandRun;
  fault?: SetUpFault;
}

export async function runOnResultAndBase(assessment: Assessment, command: string): Promise<RunPair> {
  const { tree, baseTree, trees, runner } = assessment;
  const early = (await runner.needsBaseFirst(baseTree)) ? await runner.run(baseTree, command, "base") : undefined;
  const result = await runner.run(tree, command, "verify");
  if (result.exitCode === null) return { result };
  // Even a run that passes is compared, because it may pass by no longer running the base's tests.
  const needsBase =
    hasRunFailed(result) || result.outcomes !== undefined || (await trees.listPaths(baseTree)).some(isTestFile);
  const base = early ?? (needsBase ? await runner.run(baseTree, command, "base") : undefined);
  return { result, base, fault: base && hasRunFailed(result) ? findSharedFault(result, base) : undefined };
}

/** A fault that the base lacks is the ticket's own doing, and is not returned. A missing service always is. */
function findSharedFault(result: CommandRun, base: CommandRun): SetUpFault | undefined {
  const [now, before] = [findSetUpFault(result), findSetUpFault(base)];
  if (now?.cause === "service") return now;
  return now?.cause === before?.cause ? before : undefined;
}
