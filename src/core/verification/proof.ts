import {
  type CommandRun,
  hasRunFailed,
  isLoadError,
  listAssertionFailures,
} from "../../domain/verification/command-run";
import { isTestFile } from "../../domain/verification/file-kinds";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import type { CheckRunner } from "../../ports/check-runner";
import type { TreeStore } from "../../ports/tree-store";
import type { RunComparison } from "./compare-runs";
import type { TestSources } from "./test-sources";

const RUST_TEST_MODULE = /^#\[cfg\((all\()?test\b.*\s+(#\[.*\s+)*(pub\S* )?mod \w+ \{[^]*?^\}/gm;

/** A test that lacks a file of data has not shown anything about the code. */
const MISSING_FILE = /ENOENT|No such file|FileNotFound|NoSuchFile/i;

interface ProofRequest {
  tree: string;
  baseTree: string;
  sources: TestSources;
  comparisons: RunComparison[];
}

/** The run in which a change's tests fail without the rest of it, and those tests. Undefined if there is none. */
export async function proveByTests(
  { tree, baseTree: on, sources, comparisons }: ProofRequest,
  trees: TreeStore,
  runner: CheckRunner,
): Promise<{ run: CommandRun; tests: string[] } | undefined> {
  const unfixed = await copyTestsOntoBase(trees, on, tree, sources);
  if (unfixed === (await trees.resolveTree(tree))) return undefined;
  const hasNewTests = unfixed !== (await trees.resolveTree(on));
  for (const { result, base, proofCandidates: witnesses } of comparisons) {
    if (result.outcomes && witnesses.length === 0) continue;
    const run = hasNewTests ? await runner.run(unfixed, result.command, "before") : base;
    if (!run || !hasRunFailed(run)) continue;
    const names = new Set(witnesses.map(({ name }) => name));
    const tests = listAssertionFailures(run).flatMap(({ name, message = "" }) =>
      names.has(name) && !MISSING_FILE.test(message) ? name : [],
    );
    // With only an exit code to go by, the new tests must be all that makes the difference.
    const byExitCode = !result.outcomes && hasNewTests && !(base && hasRunFailed(base)) && !isLoadError(run.text);
    if (tests.length > 0 || (byExitCode && !findSetUpFault(run) && !editsExistingTests(sources))) return { run, tests };
  }
  return undefined;
}

/** The base's files, with the tests of `tree`. */
export async function copyTestsOntoBase(
  trees: TreeStore,
  base: string,
  tree: string,
  sources: TestSources,
): Promise<string> {
  const paths = (await trees.listChanges(base, tree)).map(({ path }) => path).filter(isTestFile);
  const mixed = new Map<string, string>();
  for (const [path, after] of sources.after) {
    const before = sources.before.get(path);
    if (isTestFile(path) || before === undefined) continue;
    const [old, modules] = [before, after].map((text) => text.match(RUST_TEST_MODULE)?.join("\n") ?? "");
    if (modules && modules !== old)
      mixed.set(path, `${before.replace(RUST_TEST_MODULE, "").trimEnd()}\n\n${modules}\n`);
  }
  return trees.replaceFiles(base, tree, paths, mixed);
}

/** Whether a line of a test file was changed or removed, and not only added. */
function editsExistingTests({ before, after }: TestSources): boolean {
  return [...before].some(([path, text]) => {
    const kept = new Set(after.get(path)?.split("\n"));
    return isTestFile(path) && text.split("\n").some((line) => !kept.has(line));
  });
}
