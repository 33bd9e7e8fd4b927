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

/** To support another test runner that prints its results, add its parser here. */
const OUTPUT_PARSERS = [parseTapOutput, parseNodeSpecOutput, parseGoOutput, parseCargoOutput, parseUnittestOutput];

const MAX_MESSAGE_CHARACTERS = 2000;
const NO_TESTS = /^No test files found|^No tests found|no tests ran in |^NO TESTS RAN|^Error: No test files found/m;
const NO_JAVA_TESTS = /^\[INFO\] (No tests to run|Tests are skipped)|^> Task \S*:test (NO-SOURCE|SKIPPED)/m;
const JAVA_BUILD = /^(\[INFO\] )?BUILD (SUCCESS|FAIL)/m;
/** pytest, and the tools that run a workspace's packages, print these when they stop before the last test. */
const STOPPED_EARLY =
  /stopping after \d+ failures|^!+ Interrupted|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|^yarn workspaces v[^]*^error Command failed|failed for workspaces that are depended upon|ERROR +run failed: command/m;
/** These failures happen outside the tests, but have the same exit code as a failed test. The group names each one. */
const OTHER_FAILURES = [
  /Vitest caught \d+ (unhandled error)/g,
  /^\[ERROR\] Failed to execute goal (\S+)(?!.*test failures).* on project/gm,
  /^Execution failed for task '([^']+)'\.\n(?!> There were failing tests)/gm,
  /^error: could not compile (`[^`]+`)/gm,
];

interface ReportSources {
  output: string;
  /** The contents of the report files that `enableTestReports` asked for. */
  requestedReports: string[];
  /** Reads the XML files that the command wrote into the checkout. */
  readWrittenXml: () => Promise<string[]>;
}

/** Returns undefined if the command ran no test runner whose report can be read. */
export async function readTestReport(sources: ReportSources): Promise<TestReport | undefined> {
  const output = stripVTControlCharacters(sources.output).replaceAll("\r\n", "\n");
  const fromOutput = splitOutputByPackage(output).flatMap((text) => OUTPUT_PARSERS.map(async (parse) => parse(text)));
  const direct = mergeTestReports(await Promise.all([...sources.requestedReports.map(parseReportFile), ...fromOutput]));
  // Other XML files would repeat what a runner has reported directly. But Maven and Gradle report in no other way.
  const xmlFiles = !direct || JAVA_BUILD.test(output) ? await sources.readWrittenXml() : [];
  const empty = NO_TESTS.test(output) || NO_JAVA_TESTS.test(output) ? { tests: [], errors: [] } : undefined;
  const report = mergeTestReports([direct, ...(await Promise.all(xmlFiles.map(parseReportFile))), empty]);
  for (const pattern of OTHER_FAILURES) for (const [, name = ""] of output.matchAll(pattern)) report?.errors.push(name);
  if (STOPPED_EARLY.test(output)) report?.errors.push(CUT_SHORT_ERROR);
  return report;
}

/** Some runners exit with an error when there is no test to run. */
export function foundNoTests(report: TestReport | undefined, output: string): boolean {
  return report?.tests.length === 0 && NO_TESTS.test(stripVTControlCharacters(output));
}

/** Gives each test a unique name that is the same in every checkout. */
export function toTestOutcomes(tests: ReportedTest[], stripPath: (text: string) => string): TestOutcome[] {
  const countByName = new Map<string, number>();
  const cleanMessage = (message: string): string =>
    truncateMiddle(stripPath(stripVTControlCharacters(message)), MAX_MESSAGE_CHARACTERS, "[…]");
  return tests.map(({ suite, title, label = title, file, status, message }) => {
    const name = stripPath(suite ? `${suite} > ${label}` : label);
    const count = (countByName.get(name) ?? 0) + 1;
    countByName.set(name, count);
    return {
      name: count > 1 ? `${name} (${count})` : name,
      suite: stripPath(suite),
      title: stripPath(title),
      file: file && stripPath(file),
      status,
      message: status === "failed" && message ? cleanMessage(message) : undefined,
    };
  });
}

/** A runner that is killed leaves half a file, which counts as no report. */
async function parseReportFile(text: string): Promise<TestReport | undefined> {
  try {
    return text.startsWith("{") ? parseJestJson(text) : await parseJunitXml(text);
  } catch {
    return undefined;
  }
}

/** pnpm runs a workspace's packages side by side, and starts each line with the package's folder and script. */
function splitOutputByPackage(output: string): string[] {
  const textByPrefix = new Map<string, string>();
  for (const line of output.split("\n")) {
    const candidate = /^\S+ test[\w:-]*: /.exec(line)?.[0];
    const prefix = candidate && output.includes(`${candidate.slice(0, -2)}$ `) ? candidate : "";
    textByPrefix.set(prefix, `${textByPrefix.get(prefix) ?? ""}${line.slice(prefix.length)}\n`);
  }
  return [...textByPrefix].sort(([a], [b]) => a.localeCompare(b)).map(([, text]) => text);
}
