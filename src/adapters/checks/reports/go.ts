import * as z from "zod";
import type { ReportedTest, TestReport } from "./report";

const STATUSES = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const;
const PACKAGE_END = /^(ok|FAIL|\?) *\t(\S+)(.*)$/;
const GoTestEvent = z.object({ Package: z.string().default(""), Output: z.string().default("") });

/** Parses the output of `go test -v` or `go test -json`. */
export function parseGoOutput(output: string): TestReport | undefined {
  const lines = convertJsonEventsToText(output).split("\n");
  if (!lines.some((line) => PACKAGE_END.test(line))) return undefined;
  const report: TestReport = { tests: [], errors: [] };
  let start = 0;
  for (const [end, line] of lines.entries()) {
    const [, verdict, suite = ""] = PACKAGE_END.exec(line) ?? [];
    if (!verdict) continue;
    const packageLines = lines.slice(start, end);
    const tests = parsePackageTests(suite, packageLines);
    // A panic ends the package's run, so its later tests have not run.
    const crashed = packageLines.some((text) => /^(panic|fatal error): /.test(text));
    if (verdict === "FAIL" && (crashed || tests.every(({ status }) => status !== "failed"))) report.errors.push(suite);
    report.tests = report.tests.concat(tests);
    start = end + 1;
  }
  // Without -v, Go does not name the tests that pass.
  const isQuiet = report.tests.length === 0 && lines.some((line) => /^ok *\t(?!.*no tests to run)/.test(line));
  return isQuiet ? undefined : report;
}

function parsePackageTests(suite: string, lines: string[]): ReportedTest[] {
  const outputByTest = new Map<string, string>();
  const results: [label: string, status: ReportedTest["status"]][] = [];
  let currentTest = "";
  for (const line of lines) {
    const [, word, label = ""] = /--- (PASS|FAIL|SKIP): (\S+) \(/.exec(line) ?? [];
    const startedTest = /^=== \w+ +(\S+)/.exec(line)?.[1];
    if (word) results.push([label, STATUSES[word as keyof typeof STATUSES]]);
    else if (!startedTest) outputByTest.set(currentTest, `${outputByTest.get(currentTest) ?? ""}${line}\n`);
    currentTest = startedTest ?? (label || currentTest);
  }
  const failed = results.flatMap(([label, status]) => (status === "failed" ? label : []));
  return results.map(([label, reported]) => {
    // Go also fails the parent of a failed subtest. Only the subtest counts as failed here, since it says more.
    const status = reported === "failed" && failed.some((other) => other.startsWith(`${label}/`)) ? "passed" : reported;
    return { suite, label, title: label.replace(/\/.*/, ""), status, message: outputByTest.get(label) };
  });
}

/** The events of `-json` hold the same text as `-v` prints, but with the lines of different packages mixed. */
function convertJsonEventsToText(output: string): string {
  const textByPackage = new Map<string, string>();
  for (const line of output.match(/^\{"(Time|Action)":.*\}$/gm) ?? []) {
    const { Package, Output } = GoTestEvent.parse(JSON.parse(line));
    textByPackage.set(Package, (textByPackage.get(Package) ?? "") + Output);
  }
  return textByPackage.size > 0 ? [...textByPackage.values()].join("") : output;
}
