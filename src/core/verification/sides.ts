import { type CommandRun, hasFailed } from "../../domain/command-run";
import { isTestFile } from "../../domain/paths";
import { faultOf, type SetUpFault } from "../../domain/set-up-fault";
import type { CheckRunner, Trees } from "../../domain/verification";

/** One verify command's runs on a result and on its base. */
export interface Sides {
  result: CommandRun;
  /** Absent if there was nothing to learn from it. */
  base?: CommandRun;
  fault?: SetUpFault;
}

export async function runBothSides(
  { command, tree, on }: { command: string; tree: string; on: string },
  trees: Trees,
  runner: CheckRunner,
): Promise<Sides> {
  const early = (await runner.needsBaseFirst(on)) ? await runner.run(on, command, "base") : undefined;
  const result = await runner.run(tree, command, "verify");
  if (result.exitCode === null) return { result };
  // Even a run that passes is compared, because it may pass by no longer running the base's tests.
  const needsBase = hasFailed(result) || result.outcomes !== undefined || (await trees.paths(on)).some(isTestFile);
  const base = early ?? (needsBase ? await runner.run(on, command, "base") : undefined);
  return { result, base, fault: base && hasFailed(result) ? sharedFault(result, base) : undefined };
}

/** A command that starts on the base and not on the result was broken by the ticket. No ticket can supply a service. */
function sharedFault(result: CommandRun, base: CommandRun): SetUpFault | undefined {
  const [now, before] = [faultOf(result), faultOf(base)];
  if (now?.cause === "service") return now;
  return now?.cause === before?.cause ? before : undefined;
}
