import { stripVTControlCharacters } from "node:util";
import type { TestOutcome } from "../../../domain/verification/command-run";
import { truncateMiddle } from "../../../lib/text";
import { parseCargoOutput } from "./cargo";
import { parseGoOutput } from "./go";
import { parseJestJson } from "./jest";
import { parseJunitXml } from "./junit";
import { parseNodeSpecOutput } from "./node-spec";
import { CUT_SHORT_ERROR, mergeTestReports, type ReportedTest, type TestReport } from "./report";
import { parseTapOutput } from "./tap";
import { parseUnittestOutput } from "./unittest";

const MAX_MESSAGE_CHARACTERS = 2000;
const NO_TESTS = /^No test files found|^No tests found|no tests ran in |^NO TESTS RAN|^Error: No test files found/m;
const NO_JAVA_TESTS = /^\[INFO\] (No tests to run|Tests are skipped)|^> Task \S*:test (NO-SOURCE|SKIPPED)/m;
const JAVA_BUILD = /^(\[INFO\] )?BUILD (SUCCESS|FAIL)/m;
/** From pytest, and from the tools that run a workspace's packages. */
const STOPPED_EARLY =
  /stopping after \d+ failures|^!+ Interrupted|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|^yarn workspaces v[^]*^error Command failed|failed for workspaces that are depended upon|ERROR +run failed: command/m;
/** Failures outside the tests that share an exit code with the tests' own. The group names the failure. */
const OTHER_FAILURES = [
  /Vitest caught \d+ (unhandled error)/g,
  /^\[ERROR\] Failed to execute goal (\S+)(?!.*test failures).* on project/gm,
  /^Execution failed for task '([^']+)'\.\n(?!> There were failing tests)/gm,
  /^error: could not compile (`[^`]+`)/gm,
];

/** What a command has left behind. */
export interface ReportSources {
  output: string;
  /** The reports that we asked its test runners for. */
  requestedReports: string[];
  /** The XML files that it wrote into the checkout. */
  readWrittenXml: () => Promise<string[]>;
}

/** Undefined if the command ran no test runner whose report can be read. */
export async function readTestReport({
  output: raw,
  requestedReports: requested,
  readWrittenXml: written,
}: ReportSources): Promise<TestReport | undefined> {
  const output = stripVTControlCharacters(raw).replaceAll("\r\n", "\n");
  const printed = splitOutputByPackage(output).flatMap((text) =>
    [parseTapOutput, parseNodeSpecOutput, parseGoOutput, parseCargoOutput, parseUnittestOutput].map(async (read) =>
      read(text),
    ),
  );
  const direct = mergeTestReports(await Promise.all([...requested.map(parseReportFile), ...printed]));
  // Other XML would repeat what a runner has reported directly. Maven and Gradle report in no other way.
  const xml = !direct || JAVA_BUILD.test(output) ? await written() : [];
  const none = NO_TESTS.test(output) || NO_JAVA_TESTS.test(output) ? { tests: [], errors: [] } : undefined;
  const report = mergeTestReports([direct, ...(await Promise.all(xml.map(parseReportFile)))]) ?? none;
  const others = OTHER_FAILURES.flatMap((pattern) => [...output.matchAll(pattern)].flatMap(([, name]) => name ?? []));
  return (
    report && {
      ...report,
      errors: [...report.errors, ...others, ...(STOPPED_EARLY.test(output) ? [CUT_SHORT_ERROR] : [])],
    }
  );
}

/** Some runners exit with an error when there is no test to run. */
export function foundNoTests(report: TestReport | undefined, output: string): boolean {
  return report?.tests.length === 0 && NO_TESTS.test(stripVTControlCharacters(output));
}

/** Gives each test a name of its own, without the checkout's path, which differs from run to run. */
export function toTestOutcomes(tests: ReportedTest[], withoutRoot: (text: string) => string): TestOutcome[] {
  const seen = new Map<string, number>();
  return tests.map(({ suite, title, label = title, file, status, message }) => {
    const name = withoutRoot(suite ? `${suite} > ${label}` : label);
    const number = (seen.get(name) ?? 0) + 1;
    seen.set(name, number);
    return {
      name: number > 1 ? `${name} (${number})` : name,
      suite: withoutRoot(suite),
      title: withoutRoot(title),
      file: file && withoutRoot(file),
      status,
      message:
        status === "failed" && message
          ? truncateMiddle(withoutRoot(stripVTControlCharacters(message)), MAX_MESSAGE_CHARACTERS, "[…]")
          : undefined,
    };
  });
}

/** A runner that is killed leaves half a file, which counts as none. */
async function parseReportFile(text: string): Promise<TestReport | undefined> {
  try {
    return text.startsWith("{") ? parseJestJson(text) : await parseJunitXml(text);
  } catch {
    return undefined;
  }
}

/** pnpm runs a workspace's packages side by side, and starts each line with the package's folder and script. */
function splitOutputByPackage(output: string): string[] {
  const texts = new Map<string, string>();
  for (const line of output.split("\n")) {
    const prefix = /^\S+ test[\w:-]*: /.exec(line)?.[0];
    const key = prefix && output.includes(`${prefix.slice(0, -2)}$ `) ? prefix : "";
    texts.set(key, `${texts.get(key) ?? ""}${line.slice(key.length)}\n`);
  }
  return [...texts].sort(([a], [b]) => a.localeCompare(b)).map(([, text]) => text);
}
