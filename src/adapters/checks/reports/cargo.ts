import { CUT_SHORT_ERROR, type TestReport } from "./report";

const STATUSES = { ok: "passed", FAILED: "failed", ignored: "skipped" } as const;
const TARGET_HEADING = /^ +(?:Running (?:unittests )?(\S+) \(.*[/\\](.+)-[0-9a-f]+(?:\.exe)?\)|Doc-tests (\S+))$/;

/** The output of `cargo test`. With --quiet it names no test that passes, and is not read. */
export function parseCargoOutput(output: string): TestReport | undefined {
  const targets = output.split(/^(?= +(?:Running|Doc-tests) )/m).filter((part) => /^running \d+ tests?$/m.test(part));
  if (!targets.some((part) => TARGET_HEADING.test(part.split("\n", 1)[0] ?? ""))) return undefined;
  const report: TestReport = { tests: [], errors: [] };
  for (const part of targets) {
    const [, source, crate, documented] = TARGET_HEADING.exec(part.split("\n", 1)[0] ?? "") ?? [];
    const suite = documented ? `${documented} (doc)` : `${crate} (${source})`;
    if (!/^test result: /m.test(part)) report.errors.push(suite);
    const messages = new Map(
      [...part.matchAll(/^---- (.+) stdout ----\n([^]*?)(?=^---- |^failures:$)/gm)].map(([, name, text]) => [
        name,
        text,
      ]),
    );
    const lines = [
      ...part.matchAll(/^test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (ok|FAILED|ignored)/gm),
    ];
    // Tests end in any order. Those in documentation are named by their line, which moves with each edit above it.
    lines.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    for (const [, name = "", word] of lines) {
      const label = name.replace(/ ?\(line \d+\)/, "");
      const title = documented ? label : (label.split("::").at(-1) ?? label);
      report.tests.push({
        suite,
        label,
        title,
        status: STATUSES[word as keyof typeof STATUSES],
        message: messages.get(name),
      });
    }
  }
  if (/^error: test failed/m.test(output) && !/^error: \d+ targets? failed/m.test(output))
    report.errors.push(CUT_SHORT_ERROR);
  return report;
}
