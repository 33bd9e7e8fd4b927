import * as z from "zod";
import { CANNOT_RUN_EXIT_CODES, CheckWithOutput, type TestCounts } from "./evidence";

/** How one test ended. */
export const TestOutcome = z.object({
  /** Unique within its run, and the same in every checkout. */
  name: z.string(),
  /** The file, class, package or group that holds it. */
  suite: z.string(),
  /** What its source calls it. All cases of a test with parameters have one title. */
  title: z.string(),
  /** The path of its source, or a part of that path, if the runner tells. */
  file: z.string().optional(),
  status: z.enum(["passed", "failed", "skipped"]),
  message: z.string().optional(),
});
export type TestOutcome = z.infer<typeof TestOutcome>;

/** What came of one command in a scratch checkout. */
export const CommandRun = CheckWithOutput.pick({ command: true, exitCode: true, text: true }).extend({
  /** Absent if no test runner's report could be read. */
  outcomes: z.array(TestOutcome).optional(),
  /** The failures that are no test's: a step such as a linter, a file that did not load, a run that was cut short. */
  errors: z.array(z.string()),
  /** The set-up command that ran before it. */
  setUp: CheckWithOutput.pick({ command: true, exitCode: true, text: true }).optional(),
  /** The hosts that it and its set-up connected to, and those that the sandbox turned away. */
  reached: z.array(z.string()),
  blocked: z.array(z.string()),
  durationMs: z.number(),
});
export type CommandRun = z.infer<typeof CommandRun>;

const LOAD_ERROR =
  /Cannot find (module|package)|Failed to (resolve import|load url)|does not provide an export named|\b(ModuleNotFound|Import|NoClassDefFound|Indentation)Error\b|^\s+\^+\n+SyntaxError\b|error TS\d+|error\[E\d+\]|COMPILATION ERROR|Compilation failed|\[build failed\]|:\d+:\d+: (fatal )?error:/m;

/** Whether the output tells of code that could not be compiled or imported, which says nothing of how it behaves. */
export function isLoadError(output: string): boolean {
  return LOAD_ERROR.test(output);
}

/** The command could not start, timed out, or was killed. */
export function isAbnormalExit(exitCode: number): boolean {
  return [...CANNOT_RUN_EXIT_CODES, 124, 137, 143].includes(exitCode);
}

export function listFailedTests({ outcomes = [] }: Pick<CommandRun, "outcomes">): TestOutcome[] {
  return outcomes.filter(({ status }) => status === "failed");
}

/** The tests that failed by what the code does. */
export function listAssertionFailures(run: CommandRun): TestOutcome[] {
  return listFailedTests(run).filter(({ message = "" }) => !isLoadError(message));
}

/** A runner that is told to go on after a failure may exit with 0, so the tests count too. */
export function hasRunFailed(run: CommandRun): boolean {
  return run.errors.length + listFailedTests(run).length > 0;
}

export function countTests(outcomes: TestOutcome[]): TestCounts {
  const count = (wanted: TestOutcome["status"]): number => outcomes.filter(({ status }) => status === wanted).length;
  return { passed: count("passed"), failed: count("failed"), skipped: count("skipped") };
}

export function toCheck(
  role: CheckWithOutput["role"],
  run: Pick<CommandRun, "command" | "exitCode" | "text" | "outcomes">,
): CheckWithOutput {
  const { command, exitCode, text, outcomes } = run;
  return { role, command, exitCode, text, ...(outcomes && { tests: countTests(outcomes) }) };
}
