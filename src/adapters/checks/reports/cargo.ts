import { CUT_SHORT_ERROR, type TestReport } from "./report";

const STATUSES = { ok: "passed", FAILED: "failed", ignored: "skipped" } as const;
const TARGET_HEADING = /^ +(?:Running (?:unittests )?(\S+) \(.*[/\\](.+)-[0-9a-f]+(?:\.exe)?\)|Doc-tests (\S+))\n/;
const TEST_LINE = /^test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (ok|FAILED|ignored)/gm;
const FAILURE_OUTPUT = /^---- (.+) stdout ----\n([^]*?)(?=^---- |^failures:$)/gm;

/** Parses the output of `cargo test`. With --quiet, cargo names no passing test, so that output is not read. */
export function parseCargoOutput(output: string): TestReport | undefined {
  const targets = output.split(/^(?= +(?:Running|Doc-tests) )/m).filter((text) => /^running \d+ tests?$/m.test(text));
  if (!targets.some((text) => TARGET_HEADING.test(text))) return undefined;
  const { tests, errors }: TestReport = { tests: [], errors: [] };
  for (const text of targets) {
    const [, sourceFile, crate, docTestCrate] = TARGET_HEADING.exec(text) ?? [];
    const suite = docTestCrate ? `${docTestCrate} (doc)` : `${crate} (${sourceFile})`;
    if (!/^test result: /m.test(text)) errors.push(suite);
    const messages = new Map([...text.matchAll(FAILURE_OUTPUT)].map(([, name, message]) => [name, message]));
    // Tests finish in any order, so they are sorted.
    const lines = [...text.matchAll(TEST_LINE)].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    for (const [, name = "", word] of lines) {
      // A doc test's name has a line number, which changes with each edit above it.
      const label = name.replace(/ ?\(line \d+\)/, "");
      const title = docTestCrate ? label : (label.split("::").at(-1) ?? label);
      tests.push({ suite, label, title, status: STATUSES[word as keyof typeof STATUSES], message: messages.get(name) });
    }
  }
  if (/^error: test failed/m.test(output) && !/^error: \d+ targets? failed/m.test(output)) errors.push(CUT_SHORT_ERROR);
  return { tests, errors };
}
