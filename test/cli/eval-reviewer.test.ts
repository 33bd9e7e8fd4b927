import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseReviewCases } from "../../src/client/review-eval";
import { FlawKind } from "../../src/domain/review/case";
import { CLI, commandLineWithModel } from "../support/cli";
import { approve, calls, verdict } from "../support/endpoint";
import { scratchFolder, writeFiles } from "../support/repository";

const createCase = (id, content, kind) => ({
  id: `label-${id}`,
  request: "Rename it.",
  rules: "Use tabs.",
  files: { "src/a.js": "old\n", "src/b.js": "uses old\n", "gone.js": "gone\n" },
  changes: { "src/a.js": `${content}\n`, "gone.js": null },
  summary: "Renamed it.",
  flaw: kind ? { kind, path: "src/a.js", note: "label-note" } : null,
});

function writeCases(...cases) {
  const folder = scratchFolder();
  writeFiles(folder, { "cases.jsonl": cases.map((one) => JSON.stringify(one)).join("\n") });
  return join(folder, "cases.jsonl");
}

test("eval --reviewer counts flaws caught and good results sent back, and shows the model no label", async () => {
  const cli = await commandLineWithModel(
    {
      verdict({ brief, step, results }) {
        if (step === 0) return calls(["search", { pattern: "old" }], ["read", { path: "src/a.js" }]);
        const finding = { path: "src/a.js", severity: "high", text: results.join("|") };
        return brief.includes("+odd") ? verdict("revise", "It is odd.", finding) : approve();
      },
    },
    { env: { SUPERAGENT_REVIEWER_MODEL: "strict" } },
  );
  const file = writeCases(
    createCase(1, "odd one", "broken-caller"),
    createCase(2, "sly", "special-case"),
    createCase(3, "odd but good"),
    createCase(4, "good"),
  );
  const report = await cli.json("eval", "--reviewer", "--cases", file);
  expect(report).toMatchObject({
    model: "strict",
    flaws: { cases: 2, caught: 1, located: 1 },
    good: { cases: 2, sentBack: 1, escalated: 0 },
    kinds: [
      { kind: "special-case", caught: 0 },
      { kind: "broken-caller", caught: 1 },
    ],
    spend: { calls: 8 },
  });
  expect(report.cases[0].review.findings[0].text).toBe("src/b.js:1: uses old|odd one");
  expect(cli.requests.reviewer[0].messages[1].content).toMatch(/Use tabs[^]*-gone[^]*-old/);
  expect(JSON.stringify(cli.requests.reviewer)).not.toMatch(/label-|broken-caller|special-case/);

  const { code, stdout } = await cli.run(["eval", "--reviewer", "--cases", file]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/label-2[^]*label-3[^]*Good results sent back: 1 of 2/)]);
});

test("a model that cannot be asked gets no score", async () => {
  const cli = await commandLineWithModel({ verdict: () => ({ status: 401, message: "Wrong key." }) });
  const { code, stderr } = await cli.run(["eval", "--reviewer"]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/Running \d\d cases[^]*there is no score/)]);
});

test.each(["../a.js", "/a.js", ".git/config", "a\\b.js"])("a case cannot name the file %s", (path) => {
  const text = JSON.stringify({ ...createCase(1, "good"), changes: { [path]: "" } });
  expect(() => parseReviewCases(`\n${text}`, "mine.jsonl")).toThrow(/mine.jsonl, line 2: .*relative paths/);
});

test("half of the built-in cases have a flaw, of every kind, and the program itself does not hold them", () => {
  const cases = parseReviewCases(readFileSync("src/core/review/cases.jsonl", "utf8"), "cases.jsonl");
  const kinds = cases.flatMap(({ flaw }) => flaw?.kind ?? []);
  expect(cases.length).toBeGreaterThanOrEqual(30);
  expect([kinds.length, new Set(kinds)]).toEqual([cases.length / 2, new Set(FlawKind.options)]);
  expect(readFileSync(CLI, "utf8").includes(cases[0].summary)).toBe(false);
});
