import type { Report } from "./report";

/** A test's line, any line of its docstring or its output, and its verdict. */
const TEST =
  /^(\w+) \(([\w.]+)\)[^]*?\.\.\. [^]*?(?:\b(ok|FAIL|ERROR|skipped|expected failure|unexpected success)\b.*$)/gm;

/** The output of Python's `unittest -v`. */
export function readUnittest(output: string): Report | undefined {
  const total = /^Ran (\d+) tests? in /m.exec(output)?.[1];
  if (total === undefined) return undefined;
  const [list = "", ...details] = output.split(/^={70}$/m);
  const report: Report = { tests: [], errors: [] };
  for (const [, title = "", id = "", verdict = ""] of list.matchAll(TEST)) {
    const suite = id.endsWith(`.${title}`) ? id.slice(0, -title.length - 1) : id;
    const message = details.find((detail) => detail.includes(`: ${title} (${id})`));
    const skipped = verdict === "skipped" || verdict === "expected failure";
    if (suite.includes("_FailedTest") || /^setUp(Class|Module)$/.test(title)) report.errors.push(`${suite} > ${title}`);
    else
      report.tests.push({
        suite,
        title,
        status: skipped ? "skipped" : verdict === "ok" ? "passed" : "failed",
        message,
      });
  }
  return report.tests.length + report.errors.length > 0 || total === "0" ? report : undefined;
}
