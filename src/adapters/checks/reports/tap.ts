import type { EventLog, FinalResults, Result } from "tap-parser";
import * as z from "zod";
import { CUT_SHORT_ERROR, mergeTestReports, type ReportedTest, type TestReport } from "./report";

const optionalText = z.string().optional().catch(undefined);
/** The fields that Node's test runner and tape put under a test point. */
const TapDiagnostics = z
  .object({
    type: optionalText,
    failureType: optionalText,
    location: optionalText,
    name: optionalText,
    error: optionalText,
    exitCode: z.unknown().optional(),
  })
  .catch({});

/** TAP, as Node's test runner, tape, node-tap and AVA print it. */
export async function parseTapOutput(output: string): Promise<TestReport | undefined> {
  const versioned = output.split(/^(?=TAP version \d+$)/m).filter((stream) => stream.startsWith("TAP version"));
  const plain = /^1\.\.\d+/m.test(output) && /^(not )?ok\b/m.test(output) ? [output] : [];
  const streams = versioned.length > 0 ? versioned : plain;
  if (streams.length === 0) return undefined;
  const { Parser } = await import("tap-parser");
  return mergeTestReports(
    streams.map((stream) => {
      const events = Parser.parse(`${stream}\n`);
      const { plan, count, bailout } = events.findLast(([kind]) => kind === "complete")?.[1] as FinalResults;
      const isWhole = !bailout && /^1\.\.\d+/m.test(stream) && count >= (plan.end ?? 0);
      const isTape = /^TAP version 13\n# /.test(stream) && !/^# Subtest: /m.test(stream);
      const report = isTape
        ? parseTapeEvents(events, isWhole ? undefined : stream.slice(-2000))
        : parseTestPoints(events, []);
      return isWhole ? report : { ...report, errors: [...report.errors, CUT_SHORT_ERROR] };
    }),
  );
}

function parseTestPoints(events: EventLog, parents: string[]): TestReport {
  const report: TestReport = { tests: [], errors: [] };
  let children: EventLog = [];
  let printed = "";
  for (const [index, [kind, value]] of events.entries()) {
    if (kind === "child") children = value as EventLog;
    if (kind === "comment") printed += String(value).replace(/^# ?/, "");
    if (kind !== "assert") continue;
    const point = value as Result;
    const diagnostics = TapDiagnostics.parse(point.diag);
    // AVA names a test by its file and its title.
    const [title = "", ...files] = point.name.split(" › ").reverse();
    const inner = parseTestPoints(children, [...parents, point.name]);
    const failsInside = inner.errors.length > 0 || inner.tests.some(({ status }) => status === "failed");
    const status = failsInside ? "passed" : toTestStatus(point);
    // Node reports a file as a test if it has no tests, or if its process fails. Only an assertion shows that it ran.
    const isFile = diagnostics.exitCode !== undefined;
    const message = [isFile ? printed : "", describeFailure(point), ...collectExtraLines(events, index)]
      .join("\n")
      .trim();
    const neverRan = isFile ? !printed.includes("AssertionError") : diagnostics.failureType === "cancelledByParent";
    const file = diagnostics.location?.replace(/:\d+:\d+$/, "");
    report.tests.push(...inner.tests);
    report.errors.push(...inner.errors);
    if (status === "failed" && (neverRan || diagnostics.type === "suite")) report.errors.push(point.name);
    else if (diagnostics.type !== "suite")
      report.tests.push({ suite: [...parents, ...files.reverse()].join(" > "), title, file, status, message });
    [children, printed] = [[], ""];
  }
  return report;
}

/** tape has a point for each assertion, under a comment that names the test. A test that throws ends the run with a `crash`. */
function parseTapeEvents(events: EventLog, crash: string | undefined): TestReport {
  const tests: ReportedTest[] = [];
  let current: ReportedTest = { suite: "", title: "", status: "passed" };
  for (const [kind, value] of events) {
    if (kind === "comment") current = { suite: "", title: String(value).slice(1).trim(), status: "passed" };
    if (kind !== "assert") continue;
    if (tests.at(-1) !== current) tests.push(current);
    if (toTestStatus(value as Result) === "failed")
      Object.assign(current, { status: "failed", message: describeFailure(value as Result) });
  }
  if (crash === undefined) return { tests, errors: [] };
  return {
    tests: [...tests.filter((test) => test !== current), { ...current, status: "failed", message: crash }],
    errors: [],
  };
}

function toTestStatus({ ok, skip, todo }: Result): ReportedTest["status"] {
  return skip || todo ? "skipped" : ok ? "passed" : "failed";
}

function describeFailure({ ok, diag }: Result): string {
  if (ok || !diag) return "";
  const { name, error, location } = TapDiagnostics.parse(diag);
  return error ? [[name, error].filter(Boolean).join(": "), location].join("\n") : JSON.stringify(diag);
}

/** The lines that are no TAP, where some runners put a failure's message. */
function collectExtraLines(events: EventLog, index: number): string[] {
  const lines: string[] = [];
  for (let at = index + 1; events[at]?.[0] === "extra"; at++) lines.push(String(events[at]?.[1]).trimEnd());
  return lines;
}
