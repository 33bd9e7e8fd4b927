import type { TestReport } from "./report";

const TEST_LINE = /^( *)([▶✔✖﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$/;

/** The `spec` reporter of Node's test runner, which is its default from Node 23 on. */
export function parseNodeSpecOutput(output: string): TestReport | undefined {
  if (!/^ℹ tests \d+$/m.test(output)) return undefined;
  const [list = "", ...details] = output.split(/^✖ failing tests:$|^test at /m);
  const report: TestReport = { tests: [], errors: [] };
  const groups: { title: string; failures: number }[] = [];
  const failures = (): number => report.errors.length + report.tests.filter(({ status }) => status === "failed").length;
  let printed = "";
  for (const line of list.split("\n")) {
    const [, indent = "", mark, title = "", time, directive] = TEST_LINE.exec(line) ?? [];
    printed += `${line}\n`;
    if (!mark) continue;
    const group = groups[indent.length / 2];
    if (group?.title === title && time) {
      groups.pop();
      if (mark === "✖" && failures() === group.failures) report.errors.push(title);
    } else if (mark === "▶") groups.push({ title, failures: failures() });
    else if (mark === "✖" && /\.[cm]?[jt]s$/.test(title) && !printed.includes("AssertionError"))
      report.errors.push(title);
    else {
      const status = directive || mark === "﹣" ? "skipped" : mark === "✔" ? "passed" : "failed";
      const message = status === "failed" ? details.find((detail) => detail.includes(`✖ ${title} (`)) : undefined;
      report.tests.push({ suite: groups.map((one) => one.title).join(" > "), title, status, message });
    }
    printed = "";
  }
  return report;
}
