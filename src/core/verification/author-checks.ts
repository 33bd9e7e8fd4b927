import type { ChangedFile } from "../../domain/tickets/worktree";
import {
  type CommandRun,
  hasRunFailed,
  listFailedTests,
  toCheck,
  wasKilled,
} from "../../domain/verification/command-run";
import type { CheckWithOutput, Reproduction } from "../../domain/verification/evidence";
import { isTestConfiguration, isTestFile } from "../../domain/verification/file-kinds";
import type { Assessment } from "./context";
import { describeCheckFailure } from "./describe-failure";

interface AuthorChecksRequest extends Assessment {
  /** The verify commands, which have been judged already. */
  commands: string[];
  /** The reproduction's run on the files as they were before the fix. */
  reproduced: CommandRun | undefined;
  /** The names of the tests whose failure is not the ticket's fault. */
  excused: string[];
}

interface AuthorChecksOutcome {
  checks: CheckWithOutput[];
  problems: string[];
  /** The author has at least one check, and all of them ran and passed. */
  passed: boolean;
  /** The reproduction failed before the fix, passes with it, and was not `altered` in between. */
  proves: boolean;
  altered: string[];
}

/** Runs the author's reproduction and checks. They run last, so that they cannot help a verify command pass. */
export async function runAuthorChecks(request: AuthorChecksRequest): Promise<AuthorChecksOutcome> {
  const { tree, own = [], reproduction, reproduced, commands, excused, runner } = request;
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
  const altered = reproduction ? await findAlteredFiles(request, reproduction) : [];
  const failedBefore = reproduced !== undefined && hasRunFailed(reproduced) && !wasKilled(reproduced);
  const proves = passed && failedBefore && altered.length === 0;
  return { checks, problems, passed, proves, altered };
}

/** Finds changes that could make a reproduction pass with no fix: to its files, to tests, or to what runs them. */
async function findAlteredFiles({ trees, commit }: Assessment, reproduction: Reproduction): Promise<string[]> {
  const { command, files, tree } = reproduction;
  const couldAlter = ({ path, change }: ChangedFile): boolean =>
    files.includes(path) ||
    isTestConfiguration(path) ||
    (change === "added" ? command.includes(path) : isTestFile(path));
  return (await trees.listChanges(tree, commit)).filter(couldAlter).map(({ path }) => path);
}
