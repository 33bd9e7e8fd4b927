import * as z from "zod";
import type { TestReport } from "./report";

const JestTest = z.object({
  ancestorTitles: z.array(z.string()),
  title: z.string(),
  status: z.string(),
  failureMessages: z.array(z.string()).nullish(),
});
const JestFile = z.object({ name: z.string(), status: z.string(), assertionResults: z.array(JestTest) });
const JestResults = z.object({ testResults: z.array(JestFile) });

/** Parses Jest's JSON report, which Vitest and our Mocha reporter write too. */
export function parseJestJson(json: string): TestReport | undefined {
  const files = JestResults.safeParse(JSON.parse(json)).data?.testResults;
  if (!files) return undefined;
  const report: TestReport = { tests: [], errors: [] };
  for (const { name: file, status, assertionResults } of files.sort((a, b) => a.name.localeCompare(b.name))) {
    if (status === "failed" && assertionResults.every((test) => test.status !== "failed")) report.errors.push(file);
    for (const test of assertionResults) {
      const suite = [file, ...test.ancestorTitles].filter(Boolean).join(" > ");
      const status = test.status === "passed" || test.status === "failed" ? test.status : "skipped";
      report.tests.push({ suite, title: test.title, file, status, message: test.failureMessages?.join("\n") });
    }
  }
  return report;
}
