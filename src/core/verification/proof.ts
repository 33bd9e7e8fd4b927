import {
  type CommandRun,
  hasRunFailed,
  isLoadError,
  listAssertionFailures,
  wasKilled,
} from "../../domain/verification/command-run";
import { isTestFile } from "../../domain/verification/file-kinds";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import type { TreeStore } from "../../ports/tree-store";
import type { ComparisonContext, RunComparison } from "./compare-runs";
import type { TestSources } from "./test-sources";

const RUST_TEST_MODULE = /^#\[cfg\((all\()?test\b.*\s+(#\[.*\s+)*(pub\S* )?mod \w+ \{[^]*?^\}/gm;

/** A test that fails because a data file is missing shows nothing about the code. */
const MISSING_FILE = /ENOENT|No such file|FileNotFound|NoSuchFile/i;

/** Runs a change's tests without its fix. If some of them then fail, returns that run and those tests as the proof. */
export async function proveByTests(
  { tree, baseTree, sources, trees, runner }: ComparisonContext,
  comparisons: RunComparison[],
): Promise<{ run: CommandRun; tests: string[] } | undefined> {
  const treeWithoutFix = await copyTests(trees, sources, tree, baseTree);
  if (treeWithoutFix === (await trees.resolveTree(tree))) return undefined;
  const hasNewTests = treeWithoutFix !== (await trees.resolveTree(baseTree));
  for (const { result, base, proofCandidates } of comparisons) {
    if (result.outcomes && proofCandidates.length === 0) continue;
    const run = hasNewTests ? await runner.run(treeWithoutFix, result.command, "before") : base;
    if (!run || !hasRunFailed(run) || wasKilled(run)) continue;
    const names = new Set(proofCandidates.map(({ name }) => name));
    const failures = listAssertionFailures(run).filter(({ message = "" }) => !MISSING_FILE.test(message));
    const tests = failures.map(({ name }) => name).filter((name) => names.has(name));
    // With only an exit code to go by, the new tests must be all that makes the difference.
    const byExitCode = !result.outcomes && hasNewTests && !(base && hasRunFailed(base)) && !isLoadError(run.text);
    if (tests.length > 0 || (byExitCode && !findSetUpFault(run) && !editsExistingTests(sources))) return { run, tests };
  }
  return undefined;
}

/** Returns the tree `onto` with the tests of the tree `from`. Of a Rust source file, only test modules are copied. */
export async function copyTests(trees: TreeStore, sources: TestSources, from: string, onto: string): Promise<string> {
  const paths = (await trees.listChanges(onto, from)).map(({ path }) => path).filter(isTestFile);
  const rustFiles = new Map<string, string>();
  for (const [path, after] of sources.after) {
    const before = sources.before.get(path);
    if (isTestFile(path) || before === undefined) continue;
    const [oldModules, modules] = [before, after].map((text) => text.match(RUST_TEST_MODULE)?.join("\n") ?? "");
    if (modules && modules !== oldModules)
      rustFiles.set(path, `${before.replace(RUST_TEST_MODULE, "").trimEnd()}\n\n${modules}\n`);
  }
  return trees.replaceFiles(onto, from, paths, rustFiles);
}

/** Whether a line of a test file was changed or removed, and not only added. */
function editsExistingTests({ before, after }: TestSources): boolean {
  return [...before].some(([path, text]) => {
    const kept = new Set(after.get(path)?.split("\n"));
    return isTestFile(path) && text.split("\n").some((line) => !kept.has(line));
  });
}
