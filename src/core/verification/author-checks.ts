import { type CommandRun, hasRunFailed, listFailedTests, toCheck } from "../../domain/verification/command-run";
import type { CheckWithOutput, Reproduction } from "../../domain/verification/evidence";
import { isTestConfiguration, isTestFile } from "../../domain/verification/file-kinds";
import type { VerificationRequest } from "../../domain/verification/request";
import type { CheckRunner } from "../../ports/check-runner";
import type { TreeStore } from "../../ports/tree-store";
import { describeCheckFailure } from "./describe-failure";

interface AuthorChecksRequest extends Pick<VerificationRequest, "commit" | "own" | "reproduction"> {
  tree: string;
  /** The verify commands, which have been judged already. */
  commands: string[];
  /** The reproduction's run on the files as they were then. */
  reproduced: CommandRun | undefined;
  /** The names of the tests whose failure is not the ticket's. */
  excused: string[];
}

interface AuthorChecksOutcome {
  checks: CheckWithOutput[];
  problems: string[];
  /** There are some, and all of them ran and passed. */
  passed: boolean;
  proves: boolean;
  altered: string[];
}

/** Runs the author's reproduction and checks. They come last, since they could prepare the ground for the others. */
export async function runAuthorChecks(
  wanted: AuthorChecksRequest,
  trees: TreeStore,
  runner: CheckRunner,
): Promise<AuthorChecksOutcome> {
  const { commit, tree, own = [], reproduction, reproduced, commands, excused } = wanted;
  const others = own.filter((command) => command !== reproduction?.command && !commands.includes(command));
  const steps = [
    ...(reproduction ? [["reproduce", reproduction.command] as const] : []),
    ...others.map((command) => ["check", command] as const),
  ];
  const checks: CheckWithOutput[] = [];
  const problems: string[] = [];
  for (const [role, command] of steps) {
    const result = await runner.run(tree, command, role);
    if (commands.length + checks.length === 0 && result.setUp) checks.push(toCheck("setUp", result.setUp));
    checks.push(toCheck(role, result));
    const broken = listFailedTests(result).filter(({ name }) => !excused.includes(name));
    const problem = describeCheckFailure(role, { result, broken, errors: result.errors });
    if (problem && !commands.includes(command)) problems.push(problem);
  }
  const passed = steps.length > 0 && problems.length === 0 && checks.every(({ exitCode }) => exitCode !== null);
  const altered = reproduction ? await findAlteredFiles(reproduction, commit, trees) : [];
  const proves = passed && reproduced !== undefined && hasRunFailed(reproduced) && altered.length === 0;
  return { checks, problems, passed, proves, altered };
}

/** The changes since a reproduction that could make it pass with no fix: to its own files, to tests, or to what runs them. */
async function findAlteredFiles(
  { command, files, tree }: Reproduction,
  commit: string,
  trees: TreeStore,
): Promise<string[]> {
  return (await trees.listChanges(tree, commit))
    .filter(
      ({ path, change }) =>
        files.includes(path) ||
        isTestConfiguration(path) ||
        (change === "added" ? command.includes(path) : isTestFile(path)),
    )
    .map(({ path }) => path);
}
