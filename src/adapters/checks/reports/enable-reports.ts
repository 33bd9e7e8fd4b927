import { join } from "node:path";
import { shellQuote } from "../../../lib/text";
import { findShell } from "../../process/process-tree";

/** These runners read no such option from the environment, so the flag is inserted into the command. */
const FLAG_BY_COMMAND: [command: RegExp, flag: string][] = [
  [/\bcargo (\+\S+ )?test\b(?!.*--no-fail-fast)/g, "--no-fail-fast"],
  [/(?<=^|[\s/(])gradlew?(?= )(?!.*--continue)/g, "--continue"],
  [/-m unittest( discover)?\b/g, "-v"],
];

/** Rewrites a command so that any test runner which it starts goes on after a failure, and reports each test. */
export function enableTestReports(command: string, reportsFolder: string, programs: string): string {
  const withFlags = FLAG_BY_COMMAND.reduce((text, [pattern, flag]) => text.replace(pattern, `$& ${flag}`), command);
  const isPosixShell = findShell().flags.includes("-c");
  if (!isPosixShell) return withFlags;
  const junitFlag = shellQuote(`--junitxml=${join(reportsFolder, "pytest.xml")}`);
  const additions = {
    NODE_OPTIONS: `--require ${JSON.stringify(join(programs, "report-hook.js"))}`,
    PYTEST_ADDOPTS: `${junitFlag} -o junit_family=xunit1 --maxfail=0 --continue-on-collection-errors`,
    MAVEN_OPTS: "-Dmaven.test.failure.ignore=true",
  };
  return [
    `export SUPERAGENT_REPORTS=${shellQuote(reportsFolder)}`,
    ...Object.entries(additions).map(([name, value]) => `export ${name}="$${name} "${shellQuote(value)}`),
    // Setting GOFLAGS hides the flags that `go env -w` has saved, so those are copied into it.
    'export GOFLAGS="${GOFLAGS:-$(go env GOFLAGS 2>/dev/null)} -v -count=1"',
    ...(command.includes("pnpm") ? ["export npm_config_bail=false pnpm_config_bail=false"] : []),
    withFlags,
  ].join("; ");
}
