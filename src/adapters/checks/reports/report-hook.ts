// Every Node process of a check loads this first. In a test runner it adds the flags that report each test, since a
// package's script cannot be given those from outside.
import { join } from "node:path";

const TEST_RUNNER_PATH =
  /[\\/](?:_?(vitest|jest|mocha|ava)(?:\.[cm]?js)?|(ava)[\\/].*cli\.m?js|(react-scripts)[\\/]scripts[\\/]test\.js)$/;
/** Flags that stop at the first failure, or that keep the runner waiting for changes. */
const UNWANTED_FLAG = /^(--bail(=\d+)?|-b|--fail-fast|--watch(All)?(=true)?)$/;

const [, program = "", ...given] = process.argv;
const folder = process.env.SUPERAGENT_REPORTS;
const runner = TEST_RUNNER_PATH.exec(program)?.slice(1).find(Boolean);

if (folder && runner) {
  const file = join(folder, `${Date.now()}-${process.pid}.json`);
  const isBailCount = (arg: string, index: number): boolean => given[index - 1] === "--bail" && /^\d+$/.test(arg);
  const args = given.filter((arg, index) => !UNWANTED_FLAG.test(arg) && !isBailCount(arg, index));
  const unless = (flag: string, ...added: string[]): string[] =>
    args.some((arg) => arg.startsWith(flag)) ? [] : added;
  const jest = [...unless("--json", "--json"), `--outputFile=${file}`];
  const flags: Partial<Record<string, string[]>> = {
    vitest: [
      ...unless("--reporter", "--reporter=default"),
      "--reporter=json",
      `--outputFile.json=${file}`,
      ...unless("--run", "--run"),
    ],
    jest,
    "react-scripts": [...jest, "--watchAll=false"],
    mocha: ["--reporter", join(__dirname, "mocha-reporter.js"), "--no-bail"],
    ava: ["--tap"],
  };
  // A test that starts a runner of its own expects that one's usual output.
  delete process.env.SUPERAGENT_REPORTS;
  process.env.SUPERAGENT_MOCHA_REPORT = file;
  process.argv.splice(
    2,
    Infinity,
    ...args,
    ...unless(runner === "vitest" ? "--outputFile=" : "--outputFile", ...(flags[runner] ?? [])),
  );
}
