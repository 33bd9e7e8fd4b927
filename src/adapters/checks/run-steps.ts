import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type CommandRun, isAbnormalExit, KILLED_EXIT_CODE } from "../../domain/verification/command-run";
import { listFolderPaths } from "../disk/read-files";
import { OUTPUT_GAP_MARKER } from "../process/job-output";
import type { FinishedCommand } from "../sandbox/command-runner";
import { enableTestReports } from "./reports/enable-reports";
import { foundNoTests, readTestReport, toTestOutcomes } from "./reports/read-report";
import { countFailures, mergeTestReports, type ReportedTest, type TestReport } from "./reports/report";
import type { ScratchCheckout } from "./scratch-checkout";
import { findStepsAfterTests, splitCommandSteps } from "./split-steps";

export type RunScript = (job: string, script: string) => Promise<FinishedCommand>;

/** Runs a command step by step, and reads its test reports. A failed step ends the run, unless its tests failed. */
export async function runCommandSteps(
  command: string,
  checkout: ScratchCheckout,
  programs: string,
  runScript: RunScript,
): Promise<Pick<CommandRun, "exitCode" | "text" | "outcomes" | "errors">> {
  const steps = splitCommandSteps(command);
  const guessedSteps = new Set<string>();
  const results: FinishedCommand[] = [];
  const reports: (TestReport | undefined)[] = [];
  const errors: string[] = [];
  for (const [index, step] of steps.entries()) {
    const job = randomUUID();
    const reportsFolder = join(checkout.folders.temporary, `reports-${job}`);
    await mkdir(reportsFolder, { recursive: true });
    const startMs = Date.now();
    const result = await runScript(job, enableTestReports(step, reportsFolder, programs));
    const [output = ""] = await checkout.readFiles([join(checkout.folders.output, `${job}.log`)]);
    const report = await readTestReport({
      output: output.includes(OUTPUT_GAP_MARKER) ? "" : output,
      requestedReports: await checkout.readFiles((await listFolderPaths(reportsFolder)).sort()),
      readWrittenXml: () => checkout.readXmlWrittenSince(startMs),
    });
    results.push(result);
    // Which part of a package's script runs its tests is only a guess, so a later part may run the same tests again.
    if (!guessedSteps.has(step) || !reports.some((earlier) => repeatsTests(earlier, report))) reports.push(report);
    const isKilled = result.exitCode === KILLED_EXIT_CODE;
    if (result.exitCode === 0 || (!isKilled && foundNoTests(report, output))) continue;
    if (
      isKilled ||
      !report ||
      countFailures(report) === 0 ||
      (isAbnormalExit(result.exitCode) && report.errors.length === 0)
    ) {
      errors.push(step);
      break;
    }
    const skippedSteps = await findStepsAfterTests(step, checkout.worktree.path);
    for (const skipped of skippedSteps) guessedSteps.add(skipped);
    steps.splice(index + 1, 0, ...skippedSteps);
  }
  const report = mergeTestReports(reports);
  return {
    exitCode: results.findLast(({ exitCode }) => exitCode !== 0)?.exitCode ?? 0,
    text: checkout.stripWorktreePath(results.flatMap(({ text }) => text || []).join("\n")),
    outcomes: report && toTestOutcomes(report.tests, checkout.stripWorktreePath),
    errors: [...errors, ...(report?.errors ?? [])].map(checkout.stripWorktreePath),
  };
}

function repeatsTests(earlier: TestReport | undefined, later: TestReport | undefined): boolean {
  const toName = ({ suite, title }: ReportedTest): string => `${suite} ${title}`;
  const earlierNames = new Set(earlier?.tests.map(toName));
  return later !== undefined && later.tests.length > 0 && later.tests.every((test) => earlierNames.has(toName(test)));
}
