import { join } from "node:path";
import { type CommandRun, isAbnormalExit } from "../../domain/verification/command-run";
import { wasOutputCut } from "../process/job-output";
import type { FinishedCommand } from "../sandbox/command-runner";
import { enableTestReports } from "./reports/enable-reports";
import { foundNoTests, readTestReport, toTestOutcomes } from "./reports/read-report";
import { mergeTestReports, type TestReport } from "./reports/report";
import type { ScratchCheckout } from "./scratch-checkout";
import { findStepsAfterTests, splitCommandSteps } from "./split-steps";

export type RunScript = (job: string, script: string) => Promise<FinishedCommand>;

/** Runs a command step by step, and reads its tests. Only a step that fails by its tests lets the next one run. */
export async function runCommandSteps(
  command: string,
  { scratch, programs, execute }: { scratch: ScratchCheckout; programs: string; execute: RunScript },
): Promise<Pick<CommandRun, "exitCode" | "text" | "outcomes" | "errors">> {
  const steps = splitCommandSteps(command);
  const afterTests = new Set<string>();
  const endings: FinishedCommand[] = [];
  const reports: (TestReport | undefined)[] = [];
  const errors: string[] = [];
  for (const [index, step] of steps.entries()) {
    const job = crypto.randomUUID();
    const [folder, started] = [await scratch.createReportsFolder(job), Date.now()];
    const ending = await execute(job, enableTestReports(step, { reports: folder, programs }));
    const [output = ""] = await scratch.readFiles([join(scratch.folders.output, `${job}.log`)]);
    const written = (): Promise<string[]> => scratch.readXmlWrittenSince(started);
    const requested = await scratch.readReports(folder);
    const report = await readTestReport({
      output: wasOutputCut(output) ? "" : output,
      requestedReports: requested,
      readWrittenXml: written,
    });
    endings.push(ending);
    // Which part of a script ran its tests is only a guess, so a part after it may run the same tests again.
    if (!afterTests.has(step) || !reports.some((earlier) => repeatsTests(earlier, report))) reports.push(report);
    if (ending.exitCode === 0 || foundNoTests(report, output)) continue;
    const byTests = report && (report.errors.length > 0 || report.tests.some(({ status }) => status === "failed"));
    if (!byTests || (isAbnormalExit(ending.exitCode) && report.errors.length === 0)) {
      errors.push(step);
      break;
    }
    const rest = await findStepsAfterTests(step, scratch.worktree.path);
    for (const part of rest) afterTests.add(part);
    steps.splice(index + 1, 0, ...rest);
  }
  const report = mergeTestReports(reports);
  return {
    exitCode: endings.findLast(({ exitCode }) => exitCode !== 0)?.exitCode ?? 0,
    text: scratch.stripWorktreePath(endings.flatMap(({ text }) => text || []).join("\n")),
    outcomes: report && toTestOutcomes(report.tests, scratch.stripWorktreePath),
    errors: [...errors, ...(report?.errors ?? [])].map(scratch.stripWorktreePath),
  };
}

function repeatsTests(earlier: TestReport | undefined, later: TestReport | undefined): boolean {
  const titles = new Set(earlier?.tests.map(({ suite, title }) => `${suite} ${title}`));
  return (
    later !== undefined &&
    later.tests.length > 0 &&
    later.tests.every(({ suite, title }) => titles.has(`${suite} ${title}`))
  );
}
