import type { TestReport } from "./report";

const SKIPPED = /\.\.\. (skipped |expected failure$)/m;

/** Parses Python's `unittest -v`. A test may print anything, so failures are taken from the list at the end. */
export function parseUnittestOutput(output: string): TestReport | undefined {
  const total = /^Ran (\d+) tests? in /m.exec(output)?.[1];
  if (total === undefined) return undefined;
  const [list = "", ...failureDetails] = output.split(/^={70}\n/m);
  const report: TestReport = { tests: [], errors: [] };
  const seen = new Set<string>();
  for (const printed of list.split(/^(?=\w+ \([\w.]+\)(?: \.\.\. |$))/m)) {
    const [heading, title = "", id = ""] = /^(\w+) \(([\w.]+)\)/.exec(printed) ?? [];
    if (!heading || seen.has(heading)) continue;
    seen.add(heading);
    const suite = id.endsWith(`.${title}`) ? id.slice(0, -title.length - 1) : id;
    const message = failureDetails.find((detail) => detail.replace(/^[A-Z ]+: /, "").startsWith(heading));
    if (!message) report.tests.push({ suite, title, status: SKIPPED.test(printed) ? "skipped" : "passed" });
    else if (suite.includes("_FailedTest") || /^setUp(Class|Module)$/.test(title))
      report.errors.push(`${suite} > ${title}`);
    else report.tests.push({ suite, title, status: "failed", message });
  }
  return seen.size > 0 || total === "0" ? report : undefined;
}
