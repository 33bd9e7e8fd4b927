import type { TestOutcome } from "../../../domain/verification/command-run";

/** A test as a runner reports it. `label` is its name within its suite, if that is more than its title. */
export type ReportedTest = Omit<TestOutcome, "name"> & { label?: string };

/** What one test runner has reported. */
export interface TestReport {
  tests: ReportedTest[];
  /** What kept tests from running, each in words that are the same in every checkout. */
  errors: string[];
}

export const CUT_SHORT_ERROR = "the test run was cut short";

/** Undefined if there is none. */
export function mergeTestReports(reports: (TestReport | undefined)[]): TestReport | undefined {
  const read = reports.filter((report) => report !== undefined);
  if (read.length === 0) return undefined;
  return { tests: read.flatMap(({ tests }) => tests), errors: read.flatMap(({ errors }) => errors) };
}
