// Every Node process of a check loads this file first. In a test runner, it adds the flags that report each test,
// because flags cannot be passed into a package's script from outside.
import { join } from "node:path";

const TEST_RUNNER_PATH =
  /[\\/](?:_?(vitest|jest|mocha|ava)(?:\.[cm]?js)?|(ava)[\\/].*cli\.m?js|(react-scripts)[\\/]scripts[\\/]test\.js)$/;
/** Matches a flag that stops at the first failure, or that keeps the runner waiting for changes. */
const UNWANTED_FLAG = /^(--bail(=\d+)?|-b|--fail-fast|--watch(All)?(=true)?)$/;

const [, program = "", ...originalArgs] = process.argv;
const reportsFolder = process.env.SUPERAGENT_REPORTS;
const runner = TEST_RUNNER_PATH.exec(program)?.slice(1).find(Boolean);

if (reportsFolder && runner) {
  const file = join(reportsFolder, `${Date.now()}-${process.pid}.json`);
  const isBailCount = (arg: string, index: number): boolean =>
    originalArgs[index - 1] === "--bail" && /^\d+$/.test(arg);
  const args = originalArgs.filter((arg, index) => !UNWANTED_FLAG.test(arg) && !isBailCount(arg, index));
  const hasFlag = (flag: string): boolean => args.some((arg) => arg.startsWith(flag));
  const unlessGiven = (flag: string, value = ""): string[] => (hasFlag(flag) ? [] : [flag + value]);
  const jestFlags = [...unlessGiven("--json"), `--outputFile=${file}`];
  const vitestJsonFlags = ["--reporter=json", `--outputFile.json=${file}`];
  const flagsByRunner: Partial<Record<string, string[]>> = {
    vitest: [...unlessGiven("--reporter", "=default"), ...vitestJsonFlags, ...unlessGiven("--run")],
    jest: jestFlags,
    "react-scripts": [...jestFlags, "--watchAll=false"],
    mocha: ["--reporter", join(__dirname, "mocha-reporter.js"), "--no-bail"],
    ava: ["--tap"],
  };
  // A test that starts a runner of its own expects that runner's usual output.
  delete process.env.SUPERAGENT_REPORTS;
  process.env.SUPERAGENT_MOCHA_REPORT = file;
  const hasOwnReportFile = hasFlag(runner === "vitest" ? "--outputFile=" : "--outputFile");
  process.argv.splice(2, Infinity, ...args, ...(hasOwnReportFile ? [] : (flagsByRunner[runner] ?? [])));
}
