import * as z from "zod";
import { CANNOT_RUN_EXIT_CODES, CheckWithOutput, type TestCounts } from "./evidence";

export const TestOutcome = z.object({
  /** The name is unique within a run, and the same in every checkout. */
  name: z.string(),
  /** The suite is the file, class, package or group that holds the test. */
  suite: z.string(),
  /** The title is the test's name in its source. All cases of a test with parameters share one title. */
  title: z.string(),
  /** Holds the path of the test's source, or part of that path, if the test runner reports it. */
  file: z.string().optional(),
  status: z.enum(["passed", "failed", "skipped"]),
  message: z.string().optional(),
});
export type TestOutcome = z.infer<typeof TestOutcome>;

/** Records the outcome of one command in a scratch checkout. */
export const CommandRun = CheckWithOutput.pick({ command: true, exitCode: true, text: true }).extend({
  /** There are no outcomes if no test runner's report could be read. */
  outcomes: z.array(TestOutcome).optional(),
  /** Lists failures outside any test: a step such as a linter, a file that did not load, or a run that was cut short. */
  errors: z.array(z.string()),
  /** This set-up command ran first. */
  setUp: CheckWithOutput.pick({ command: true, exitCode: true, text: true }).optional(),
  /** The command and its set-up connected to these hosts, and the sandbox turned away the `blocked` ones. */
  reached: z.array(z.string()),
  blocked: z.array(z.string()),
  durationMs: z.number(),
});
export type CommandRun = z.infer<typeof CommandRun>;

export const KILLED_EXIT_CODE = 137;

const LOAD_ERROR =
  /Cannot find (module|package)|Failed to (resolve import|load url)|does not provide an export named|\b(ModuleNotFound|Import|NoClassDefFound|Indentation)Error\b|^\s+\^+\n+SyntaxError\b|error TS\d+|error\[E\d+\]|COMPILATION ERROR|Compilation failed|\[build failed\]|:\d+:\d+: (fatal )?error:/m;

/** Code that could not be compiled or imported has shown nothing about how it behaves. */
export function isLoadError(output: string): boolean {
  return LOAD_ERROR.test(output);
}

/** Returns true if the command could not start, timed out, or was killed. */
export function isAbnormalExit(exitCode: number): boolean {
  return [...CANNOT_RUN_EXIT_CODES, 124, KILLED_EXIT_CODE, 143].includes(exitCode);
}

/** A run that was killed, or whose set-up was, is no true account of its tree. */
export function wasKilled({ exitCode, setUp }: CommandRun): boolean {
  return exitCode === KILLED_EXIT_CODE || setUp?.exitCode === KILLED_EXIT_CODE;
}

export function listFailedTests({ outcomes = [] }: Pick<CommandRun, "outcomes">): TestOutcome[] {
  return outcomes.filter(({ status }) => status === "failed");
}

/** Lists the tests that failed because of what the code does, and not because the code did not load. */
export function listAssertionFailures(run: CommandRun): TestOutcome[] {
  return listFailedTests(run).filter(({ message = "" }) => !isLoadError(message));
}

/** A test runner that is told to go on after a failure may exit with 0, so failed tests count too. */
export function hasRunFailed(run: CommandRun): boolean {
  return run.errors.length + listFailedTests(run).length > 0;
}

export function countTests(outcomes: TestOutcome[]): TestCounts {
  const count = (wanted: TestOutcome["status"]): number => outcomes.filter(({ status }) => status === wanted).length;
  return { passed: count("passed"), failed: count("failed"), skipped: count("skipped") };
}

export function toCheck(
  role: CheckWithOutput["role"],
  { command, exitCode, text, outcomes }: Pick<CommandRun, "command" | "exitCode" | "text" | "outcomes">,
): CheckWithOutput {
  return { role, command, exitCode, text, ...(outcomes && { tests: countTests(outcomes) }) };
}
