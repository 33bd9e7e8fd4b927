import { stripVTControlCharacters } from "node:util";
import type { TestOutcome } from "../../../domain/command-run";
import { bothEnds } from "../../../domain/text";
import { readCargo } from "./cargo";
import { readGo } from "./go";
import { readJest } from "./jest";
import { readJunit } from "./junit";
import { readNodeSpec } from "./node-spec";
import { CUT_SHORT, joinReports, type Report, type ReportedTest } from "./report";
import { readTap } from "./tap";
import { readUnittest } from "./unittest";

const MAX_MESSAGE = 2000;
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
export interface Traces {
  output: string;
  /** The reports that we asked its test runners for. */
  requested: string[];
  /** The XML files that it wrote into the checkout. */
  written: () => Promise<string[]>;
}

/** Undefined if the command ran no test runner whose report can be read. */
export async function readReport({ output: raw, requested, written }: Traces): Promise<Report | undefined> {
  const output = stripVTControlCharacters(raw).replaceAll("\r\n", "\n");
  const printed = byPackage(output).flatMap((text) =>
    [readTap, readNodeSpec, readGo, readCargo, readUnittest].map(async (read) => read(text)),
  );
  const direct = joinReports(await Promise.all([...requested.map(readFile), ...printed]));
  // Other XML would repeat what a runner has reported directly. Maven and Gradle report in no other way.
  const xml = !direct || JAVA_BUILD.test(output) ? await written() : [];
  const none = NO_TESTS.test(output) || NO_JAVA_TESTS.test(output) ? { tests: [], errors: [] } : undefined;
  const report = joinReports([direct, ...(await Promise.all(xml.map(readFile)))]) ?? none;
  const others = OTHER_FAILURES.flatMap((pattern) => [...output.matchAll(pattern)].flatMap(([, name]) => name ?? []));
  return (
    report && { ...report, errors: [...report.errors, ...others, ...(STOPPED_EARLY.test(output) ? [CUT_SHORT] : [])] }
  );
}

/** Some runners exit with an error when there is no test to run. */
export function foundNoTests(report: Report | undefined, output: string): boolean {
  return report?.tests.length === 0 && NO_TESTS.test(stripVTControlCharacters(output));
}

/** Gives each test a name of its own, without the checkout's path, which differs from run to run. */
export function nameTests(tests: ReportedTest[], withoutRoot: (text: string) => string): TestOutcome[] {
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
          ? bothEnds(withoutRoot(stripVTControlCharacters(message)), MAX_MESSAGE, "[…]")
          : undefined,
    };
  });
}

/** A runner that is killed leaves half a file, which counts as none. */
async function readFile(text: string): Promise<Report | undefined> {
  try {
    return text.startsWith("{") ? readJest(text) : await readJunit(text);
  } catch {
    return undefined;
  }
}

/** pnpm runs a workspace's packages side by side, and starts each line with the package's folder and script. */
function byPackage(output: string): string[] {
  const texts = new Map<string, string>();
  for (const line of output.split("\n")) {
    const prefix = /^\S+ test[\w:-]*: /.exec(line)?.[0];
    const key = prefix && output.includes(`${prefix.slice(0, -2)}$ `) ? prefix : "";
    texts.set(key, `${texts.get(key) ?? ""}${line.slice(key.length)}\n`);
  }
  return [...texts].sort(([a], [b]) => a.localeCompare(b)).map(([, text]) => text);
}
