import { asCheck, type CommandRun, failedTests, hasFailed } from "../../domain/command-run";
import type { CheckRun, Reproduction } from "../../domain/evidence";
import { isTestConfiguration, isTestFile } from "../../domain/paths";
import type { CheckRunner, Trees, VerificationRequest } from "../../domain/verification";
import { describeFailure } from "./problems";

interface OwnChecks extends Pick<VerificationRequest, "commit" | "own" | "reproduction"> {
  tree: string;
  /** The verify commands, which have been judged already. */
  commands: string[];
  /** The reproduction's run on the files as they were then. */
  reproduced: CommandRun | undefined;
  /** The names of the tests whose failure is not the ticket's. */
  excused: string[];
}

interface Outcome {
  checks: CheckRun[];
  problems: string[];
  /** There are some, and all of them ran and passed. */
  passed: boolean;
  proves: boolean;
  altered: string[];
}

/** Runs the author's reproduction and checks. They come last, since they could prepare the ground for the others. */
export async function runOwnChecks(wanted: OwnChecks, trees: Trees, runner: CheckRunner): Promise<Outcome> {
  const { commit, tree, own = [], reproduction, reproduced, commands, excused } = wanted;
  const others = own.filter((command) => command !== reproduction?.command && !commands.includes(command));
  const steps = [
    ...(reproduction ? [["reproduce", reproduction.command] as const] : []),
    ...others.map((command) => ["check", command] as const),
  ];
  const checks: CheckRun[] = [];
  const problems: string[] = [];
  for (const [role, command] of steps) {
    const result = await runner.run(tree, command, role);
    if (commands.length + checks.length === 0 && result.setUp) checks.push(asCheck("setUp", result.setUp));
    checks.push(asCheck(role, result));
    const broken = failedTests(result).filter(({ name }) => !excused.includes(name));
    const problem = describeFailure(role, { result, broken, errors: result.errors });
    if (problem && !commands.includes(command)) problems.push(problem);
  }
  const passed = steps.length > 0 && problems.length === 0 && checks.every(({ exitCode }) => exitCode !== null);
  const altered = reproduction ? await alteredFiles(reproduction, commit, trees) : [];
  const proves = passed && reproduced !== undefined && hasFailed(reproduced) && altered.length === 0;
  return { checks, problems, passed, proves, altered };
}

/** The changes since a reproduction that could make it pass with no fix: to its own files, to tests, or to what runs them. */
async function alteredFiles({ command, files, tree }: Reproduction, commit: string, trees: Trees): Promise<string[]> {
  return (await trees.changes(tree, commit))
    .filter(
      ({ path, change }) =>
        files.includes(path) ||
        isTestConfiguration(path) ||
        (change === "added" ? command.includes(path) : isTestFile(path)),
    )
    .map(({ path }) => path);
}
