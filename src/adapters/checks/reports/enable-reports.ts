import { join } from "node:path";
import { shellQuote } from "../../../lib/text";
import { findShell } from "../../process/process-tree";

/** Flags that name each test and go on after a failure, for the runners that take no such variable. */
const FLAG_BY_COMMAND: [command: RegExp, flag: string][] = [
  [/\bcargo (\+\S+ )?test\b(?!.*--no-fail-fast)/g, "--no-fail-fast"],
  [/(?<=^|[\s/(])gradlew?(?= )(?!.*--continue)/g, "--continue"],
  [/-m unittest( discover)?\b/g, "-v"],
];

/** The same command, such that any test runner that it starts runs every test and reports each one. */
export function enableTestReports(
  command: string,
  { reports, programs }: { reports: string; programs: string },
): string {
  const flagged = FLAG_BY_COMMAND.reduce((text, [pattern, flag]) => text.replace(pattern, `$& ${flag}`), command);
  if (!findShell().flags.includes("-c")) return flagged;
  const junit = shellQuote(`--junitxml=${join(reports, "pytest.xml")}`);
  const additions = {
    NODE_OPTIONS: `--require ${JSON.stringify(join(programs, "report-hook.js"))}`,
    PYTEST_ADDOPTS: `${junit} -o junit_family=xunit1 --maxfail=0 --continue-on-collection-errors`,
    MAVEN_OPTS: "-Dmaven.test.failure.ignore=true",
  };
  const pnpm = command.includes("pnpm") ? ["export npm_config_bail=false pnpm_config_bail=false"] : [];
  return [
    `export SUPERAGENT_REPORTS=${shellQuote(reports)}`,
    ...Object.entries(additions).map(([name, value]) => `export ${name}="$${name} "${shellQuote(value)}`),
    // The variable would hide the flags that `go env -w` has saved.
    'export GOFLAGS="${GOFLAGS:-$(go env GOFLAGS 2>/dev/null)} -v -count=1"',
    ...pnpm,
    flagged,
  ].join("; ");
}
