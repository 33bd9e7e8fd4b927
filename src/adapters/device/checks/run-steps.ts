import { join } from "node:path";
import { type CommandRun, isAbnormalExit } from "../../../domain/command-run";
import type { Ending } from "../commands";
import { wasCut } from "../job-output";
import { foundNoTests, nameTests, readReport } from "../reports/read";
import { joinReports, type Report } from "../reports/report";
import { withReports } from "../reports/request";
import type { Scratch } from "./scratch";
import { splitSteps, stepsAfterTests } from "./steps";

export type Execute = (job: string, script: string) => Promise<Ending>;

/** Runs a command step by step, and reads its tests. Only a step that fails by its tests lets the next one run. */
export async function runSteps(
  command: string,
  { scratch, programs, execute }: { scratch: Scratch; programs: string; execute: Execute },
): Promise<Pick<CommandRun, "exitCode" | "text" | "outcomes" | "errors">> {
  const steps = splitSteps(command);
  const afterTests = new Set<string>();
  const endings: Ending[] = [];
  const reports: (Report | undefined)[] = [];
  const errors: string[] = [];
  for (const [index, step] of steps.entries()) {
    const job = crypto.randomUUID();
    const [folder, started] = [await scratch.reportsFolder(job), Date.now()];
    const ending = await execute(job, withReports(step, { reports: folder, programs }));
    const [output = ""] = await scratch.read([join(scratch.folders.output, `${job}.log`)]);
    const written = (): Promise<string[]> => scratch.xmlSince(started);
    const requested = await scratch.reportsIn(folder);
    const report = await readReport({ output: wasCut(output) ? "" : output, requested, written });
    endings.push(ending);
    // Which part of a script ran its tests is only a guess, so a part after it may run the same tests again.
    if (!afterTests.has(step) || !reports.some((earlier) => sameTests(earlier, report))) reports.push(report);
    if (ending.exitCode === 0 || foundNoTests(report, output)) continue;
    const byTests = report && (report.errors.length > 0 || report.tests.some(({ status }) => status === "failed"));
    if (!byTests || (isAbnormalExit(ending.exitCode) && report.errors.length === 0)) {
      errors.push(step);
      break;
    }
    const rest = await stepsAfterTests(step, scratch.tree.path);
    for (const part of rest) afterTests.add(part);
    steps.splice(index + 1, 0, ...rest);
  }
  const report = joinReports(reports);
  return {
    exitCode: endings.findLast(({ exitCode }) => exitCode !== 0)?.exitCode ?? 0,
    text: scratch.withoutRoot(endings.flatMap(({ text }) => text || []).join("\n")),
    outcomes: report && nameTests(report.tests, scratch.withoutRoot),
    errors: [...errors, ...(report?.errors ?? [])].map(scratch.withoutRoot),
  };
}

function sameTests(earlier: Report | undefined, later: Report | undefined): boolean {
  const titles = new Set(earlier?.tests.map(({ suite, title }) => `${suite} ${title}`));
  return (
    later !== undefined &&
    later.tests.length > 0 &&
    later.tests.every(({ suite, title }) => titles.has(`${suite} ${title}`))
  );
}
