// Every Node process of a check loads this first. In a test runner it adds the flags that report each test, since a
// package's script cannot be given those from outside.
import { join } from "node:path";

const [, program = "", ...given] = process.argv;
const folder = process.env.SUPERAGENT_REPORTS;
const runner =
  /[\\/](?:_?(vitest|jest|mocha|ava)(?:\.[cm]?js)?|(ava)[\\/].*cli\.m?js|(react-scripts)[\\/]scripts[\\/]test\.js)$/.exec(
    program,
  );

if (folder && runner) {
  const file = join(folder, `${Date.now()}-${process.pid}.json`);
  const args = given.filter(
    (arg) => !/^(--bail(=\d+)?|-b|--fail-fast)$/.test(arg) || /^\d+$/.test(given[given.indexOf(arg) + 1] ?? ""),
  );
  const has = (flag: string): boolean => args.some((arg) => arg.startsWith(flag));
  const jest = ["--json", `--outputFile=${file}`];
  const flags: Partial<Record<string, string[]>> = {
    vitest: [
      ...(has("--reporter") ? [] : ["--reporter=default"]),
      "--reporter=json",
      `--outputFile.json=${file}`,
      ...(has("--run") ? [] : ["--run"]),
    ],
    jest,
    "react-scripts": [...jest, "--watchAll=false"],
    mocha: ["--reporter", "tap", "--reporter-option", "tapVersion=13", "--no-bail"],
    ava: ["--tap"],
  };
  // A test that starts a runner of its own expects that one's usual output.
  delete process.env.SUPERAGENT_REPORTS;
  const clashes = has("--outputFile") || (has("--json") && runner[1] === "jest");
  if (!clashes) process.argv.splice(2, Infinity, ...args, ...(flags[runner[1] ?? runner[2] ?? runner[3] ?? ""] ?? []));
}
