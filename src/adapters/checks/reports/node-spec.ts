import { countFailures, type TestReport } from "./report";

const TEST_LINE = /^( *)([▶✔✖﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$/;
const STATUS_BY_SYMBOL: Partial<Record<string, "passed" | "skipped">> = { "✔": "passed", "﹣": "skipped" };

/** Parses the `spec` reporter of Node's test runner, which is the default from Node 23 on. */
export function parseNodeSpecOutput(output: string): TestReport | undefined {
  if (!/^ℹ tests \d+$/m.test(output)) return undefined;
  const [list = "", ...failureDetails] = output.split(/^✖ failing tests:$|^test at /m);
  const report: TestReport = { tests: [], errors: [] };
  const openSuites: { title: string; failuresBefore: number }[] = [];
  let printed = "";
  for (const line of list.split("\n")) {
    const [, indent = "", symbol, title = "", duration, directive] = TEST_LINE.exec(line) ?? [];
    printed += `${line}\n`;
    if (!symbol) continue;
    const suite = openSuites[indent.length / 2];
    const isCrashedFile = symbol === "✖" && /\.[cm]?[jt]s$/.test(title) && !printed.includes("AssertionError");
    if (suite?.title === title && duration) {
      openSuites.pop();
      if (symbol === "✖" && countFailures(report) === suite.failuresBefore) report.errors.push(title);
    } else if (symbol === "▶") openSuites.push({ title, failuresBefore: countFailures(report) });
    else if (isCrashedFile) report.errors.push(title);
    else {
      const status = directive ? "skipped" : (STATUS_BY_SYMBOL[symbol] ?? "failed");
      const message = status === "failed" ? failureDetails.find((text) => text.includes(`✖ ${title} (`)) : undefined;
      report.tests.push({ suite: openSuites.map((open) => open.title).join(" > "), title, status, message });
    }
    printed = "";
  }
  return report;
}
