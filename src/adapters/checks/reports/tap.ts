import type { EventLog, FinalResults, Result } from "tap-parser";
import * as z from "zod";
import { countFailures, CUT_SHORT_ERROR, mergeTestReports, type ReportedTest, type TestReport } from "./report";

const text = z.string().optional().catch(undefined);
/** The fields that Node's test runner and tape put under a test point. */
const TapDiagnostics = z
  .object({ type: text, failureType: text, location: text, name: text, error: text, exitCode: z.unknown().optional() })
  .catch({});

/** Parses TAP, as Node's test runner, tape, node-tap and AVA print it. */
export async function parseTapOutput(output: string): Promise<TestReport | undefined> {
  const streams = output.split(/^(?=TAP version \d+$)/m).filter((stream) => stream.startsWith("TAP version"));
  if (streams.length === 0 && /^1\.\.\d+/m.test(output) && /^(not )?ok\b/m.test(output)) streams.push(output);
  if (streams.length === 0) return undefined;
  const { Parser } = await import("tap-parser");
  return mergeTestReports(streams.map((stream) => parseStream(stream, Parser.parse(`${stream}\n`))));
}

function parseStream(stream: string, events: EventLog): TestReport {
  const { plan, count, bailout } = events.findLast(([kind]) => kind === "complete")?.[1] as FinalResults;
  const isComplete = !bailout && /^1\.\.\d+/m.test(stream) && count >= (plan.end ?? 0);
  const isTape = /^TAP version 13\n# /.test(stream) && !/^# Subtest: /m.test(stream);
  const report = isTape ? parseTape(events, isComplete ? undefined : stream.slice(-2000)) : parseTestPoints(events, []);
  if (!isComplete) report.errors.push(CUT_SHORT_ERROR);
  return report;
}

function parseTestPoints(events: EventLog, parentNames: string[]): TestReport {
  const report: TestReport = { tests: [], errors: [] };
  let childEvents: EventLog = [];
  let printed = "";
  for (const [index, [kind, value]] of events.entries()) {
    if (kind === "child") childEvents = value as EventLog;
    if (kind === "comment") printed += String(value).replace(/^# ?/, "");
    if (kind !== "assert") continue;
    const point = value as Result;
    const { type, failureType, location, exitCode } = TapDiagnostics.parse(point.diag);
    // AVA names a test by its file and its title.
    const fileNames = point.name.split(" › ");
    const title = fileNames.pop() ?? "";
    const subtests = parseTestPoints(childEvents, [...parentNames, point.name]);
    // When a subtest fails, only the subtest counts as failed.
    const status = countFailures(subtests) > 0 ? "passed" : toTestStatus(point);
    // Node reports a file as a test if it has no tests, or if its process fails. Only an assertion shows that it ran.
    const isFile = exitCode !== undefined;
    const message = [isFile ? printed : "", describeFailedPoint(point), ...collectExtraLines(events, index)]
      .join("\n")
      .trim();
    const neverRan = isFile ? !printed.includes("AssertionError") : failureType === "cancelledByParent";
    const suite = [...parentNames, ...fileNames].join(" > ");
    const file = location?.replace(/:\d+:\d+$/, "");
    report.tests.push(...subtests.tests);
    report.errors.push(...subtests.errors);
    if (status === "failed" && (neverRan || type === "suite")) report.errors.push(point.name);
    else if (type !== "suite") report.tests.push({ suite, title, file, status, message });
    childEvents = [];
    printed = "";
  }
  return report;
}

/** tape prints a comment that names a test, and then a point for each assertion. A test that throws ends the run. */
function parseTape(events: EventLog, crashOutput: string | undefined): TestReport {
  const tests = new Set<ReportedTest>();
  let current: ReportedTest = { suite: "", title: "", status: "passed" };
  for (const [kind, value] of events) {
    if (kind === "comment") current = { suite: "", title: String(value).slice(1).trim(), status: "passed" };
    if (kind !== "assert") continue;
    const point = value as Result;
    if (toTestStatus(point) === "failed")
      Object.assign(current, { status: "failed", message: describeFailedPoint(point) });
    tests.add(current);
  }
  if (crashOutput !== undefined) tests.add(Object.assign(current, { status: "failed", message: crashOutput }));
  return { tests: [...tests], errors: [] };
}

function toTestStatus({ ok, skip, todo }: Result): ReportedTest["status"] {
  if (skip || todo) return "skipped";
  return ok ? "passed" : "failed";
}

function describeFailedPoint({ ok, diag }: Result): string {
  if (ok || !diag) return "";
  const { name, error, location } = TapDiagnostics.parse(diag);
  return error ? [[name, error].filter(Boolean).join(": "), location].join("\n") : JSON.stringify(diag);
}

/** Returns the lines after a test point that are not TAP. Some runners put a failure's message there. */
function collectExtraLines(events: EventLog, pointIndex: number): string[] {
  const lines: string[] = [];
  for (let at = pointIndex + 1; events[at]?.[0] === "extra"; at++) lines.push(String(events[at]?.[1]).trimEnd());
  return lines;
}
