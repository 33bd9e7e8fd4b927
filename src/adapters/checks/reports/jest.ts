import * as z from "zod";
import type { TestReport } from "./report";

const JestResults = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      message: z.string().nullish(),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
        }),
      ),
    }),
  ),
});

/** Jest's JSON, which Vitest writes too. */
export function parseJestJson(json: string): TestReport | undefined {
  const files = JestResults.safeParse(JSON.parse(json)).data?.testResults;
  if (!files) return undefined;
  const sorted = files.toSorted((a, b) => a.name.localeCompare(b.name));
  return {
    tests: sorted.flatMap(({ name: file, assertionResults }) =>
      assertionResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
        suite: [file, ...ancestorTitles].filter(Boolean).join(" > "),
        title,
        file,
        status: status === "passed" || status === "failed" ? status : "skipped",
        message: failureMessages?.join("\n"),
      })),
    ),
    errors: sorted
      .filter(
        ({ status, assertionResults }) =>
          status === "failed" && assertionResults.every((one) => one.status !== "failed"),
      )
      .map(({ name }) => name),
  };
}
