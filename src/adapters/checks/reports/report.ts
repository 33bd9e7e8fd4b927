import type { TestOutcome } from "../../../domain/verification/command-run";

/** A test as a runner reports it. `label` is its full name within its suite, if that is longer than its title. */
export type ReportedTest = Omit<TestOutcome, "name"> & { label?: string };

/** What one test runner has reported. Each parser in this folder returns undefined for another runner's output. */
export interface TestReport {
  tests: ReportedTest[];
  /** What kept tests from running. Each text must be the same in every checkout, because runs are compared. */
  errors: string[];
}

export const CUT_SHORT_ERROR = "the test run was cut short";

export function countFailures({ tests, errors }: TestReport): number {
  return errors.length + tests.filter(({ status }) => status === "failed").length;
}

export function mergeTestReports(candidates: (TestReport | undefined)[]): TestReport | undefined {
  const reports = candidates.filter((report) => report !== undefined);
  if (reports.length === 0) return undefined;
  return { tests: reports.flatMap(({ tests }) => tests), errors: reports.flatMap(({ errors }) => errors) };
}
