import * as z from "zod";
import type { ReportedTest, TestReport } from "./report";

const STATUSES = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const;
const PACKAGE_END = /^(ok|FAIL|\?) *\t(\S+)(.*)$/;
const GoTestEvent = z.object({ Package: z.string().default(""), Output: z.string().default("") });

/** The output of `go test -v` or `go test -json`. */
export function parseGoOutput(output: string): TestReport | undefined {
  const lines = convertJsonEventsToText(output).split("\n");
  if (!lines.some((line) => PACKAGE_END.test(line))) return undefined;
  const report: TestReport = { tests: [], errors: [] };
  let start = 0;
  for (const [end, line] of lines.entries()) {
    const [, verdict, suite = ""] = PACKAGE_END.exec(line) ?? [];
    if (!verdict) continue;
    const printed = lines.slice(start, end);
    const tests = parsePackageTests(suite, printed);
    // A panic ends the package's run, so its later tests have not run.
    const crashed = printed.some((text) => /^(panic|fatal error): /.test(text));
    if (verdict === "FAIL" && (crashed || tests.every(({ status }) => status !== "failed"))) report.errors.push(suite);
    report.tests = report.tests.concat(tests);
    start = end + 1;
  }
  // Without -v, tests that pass are not named.
  const isQuiet = report.tests.length === 0 && lines.some((line) => /^ok *\t(?!.*no tests to run)/.test(line));
  return isQuiet ? undefined : report;
}

function parsePackageTests(suite: string, lines: string[]): ReportedTest[] {
  const printed = new Map<string, string>();
  const ended: [string, ReportedTest["status"]][] = [];
  let current = "";
  for (const line of lines) {
    const [, word, label = ""] = /--- (PASS|FAIL|SKIP): (\S+) \(/.exec(line) ?? [];
    const running = /^=== \w+ +(\S+)/.exec(line)?.[1];
    if (word) ended.push([label, STATUSES[word as keyof typeof STATUSES]]);
    else if (!running) printed.set(current, `${printed.get(current) ?? ""}${line}\n`);
    current = running ?? (label || current);
  }
  const failed = ended.flatMap(([label, status]) => (status === "failed" ? label : []));
  return ended.map(([label, status]) => ({
    suite,
    label,
    title: label.replace(/\/.*/, ""),
    // A test fails with its subtests, which say more.
    status: status === "failed" && failed.some((other) => other.startsWith(`${label}/`)) ? "passed" : status,
    message: printed.get(label),
  }));
}

/** The events of `-json` hold the text of `-v`, with the packages' lines mixed. */
function convertJsonEventsToText(output: string): string {
  const packages = new Map<string, string>();
  for (const line of output.match(/^\{"(Time|Action)":.*\}$/gm) ?? []) {
    const { Package, Output } = GoTestEvent.parse(JSON.parse(line));
    packages.set(Package, (packages.get(Package) ?? "") + Output);
  }
  return packages.size > 0 ? [...packages.values()].join("") : output;
}
