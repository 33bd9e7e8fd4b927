import { expect, test } from "vitest";
import { findRisks, measureSize } from "../../../src/domain/review/risks";
import { summarizeResult } from "../../../src/domain/review/summary";
import { createUncheckedEvidence } from "../../../src/domain/verification/evidence";
import { listRemarks, listWarnings } from "../../../src/domain/verification/remarks";

const file = (path, added = 1, removed = 0, more = {}) => ({
  path,
  change: "modified",
  lines: { added, removed },
  ...more,
});
const deleted = (path) => file(path, 0, 5, { change: "deleted" });
const result = (files, evidence = {}, review) => ({
  files,
  evidence: { ...createUncheckedEvidence("c"), ...evidence },
  review,
});
const named = (...names) => ({ count: names.length, names });
const REPORT = {
  checks: [{ role: "verify", command: "test", exitCode: 0, tests: { passed: 1, failed: 0, skipped: 0 } }],
};

test.each([
  ["ordinary code and a new test", [file("src/a.ts", 300, 90), file("test/a.ts", 10)], {}, []],
  ["a workflow", [file(".github/workflows/ci.yml")], {}, ["changedWorkflows .github/workflows/ci.yml"]],
  [
    "a migration",
    [file("app/migrations/2_add.py"), file("docs/migration/guide.md")],
    {},
    ["migrations app/migrations/2_add.py"],
  ],
  ["packages", [file("package.json", 1, 0, { packages: ["+ a 1"] }), file("yarn.lock")], {}, ["dependencies + a 1"]],
  ["a lockfile alone", [file("Cargo.lock", 900)], {}, ["dependencies Cargo.lock"]],
  ["a manifest's scripts", [file("package.json", 1, 1, { packages: [] })], {}, ["manifests package.json"]],
  ["a manifest that was not read", [file("pom.xml")], {}, ["manifests pom.xml"]],
  ["a deleted test file", [deleted("test/a.ts")], {}, ["deletedTestFiles test/a.ts"]],
  ["tests that the checks miss", [deleted("test/a.ts")], { missingTests: named("adds") }, ["missingTests adds"]],
  [
    "a renamed test file",
    [deleted("test/a.ts"), file("test/b.ts", 0, 0, { change: "added", renamedFrom: "test/a.ts" })],
    {},
    [],
  ],
  ["a rewritten test file", [file("test/a.ts", 1, 1)], {}, ["changedTestFiles test/a.ts"]],
  ["a test file whose tests are the same", [file("test/a.ts", 1, 1)], REPORT, []],
  ["many lines", [file("a.ts", 400, 1)], {}, ["size "]],
  ["many files", Array.from({ length: 21 }, (_, n) => file(`${n}.ts`)), {}, ["size "]],
  ["many generated lines", [file("api.ts", 5000, 0, { generated: true })], {}, []],
])("the risks of %s", (_what, files, evidence, expected) => {
  expect(findRisks(result(files, evidence)).map(({ kind, names }) => `${kind} ${names.join()}`)).toEqual(expected);
});

test("a risk qualifies the label, and is not listed again as a remark", () => {
  const { evidence } = result([], { changedHooks: named(".husky/pre-commit"), flaky: named("adds") });
  expect(listWarnings(evidence).map(({ kind }) => kind)).toEqual(["changedHooks", "flaky"]);
  expect(listRemarks(evidence).map(({ kind }) => kind)).toEqual(["flaky"]);
});

test("the size leaves out generated files, and says how many files have no count", () => {
  const files = [
    file("a.ts", 3, 2),
    file("go.sum", 80),
    file("uv.lock", 4, 0, { generated: false }),
    { path: "a.png", change: "added" },
  ];
  expect(measureSize(files)).toEqual({ files: 3, added: 7, removed: 2, uncounted: 1 });
});

test("reading starts at the worst finding, else at the riskiest file, else at the largest code that is not generated", () => {
  const start = (...parts) => summarizeResult("", result(...parts)).start;
  const files = [file("a.ts", 2), file("b.ts", 9), file("test/b.ts", 50), file("yarn.lock", 900)];
  const risky = [...files, file("db/migrate/1.rb"), file(".vscode/settings.json")];
  const findings = [
    { path: "b.ts", line: 1, severity: "low", text: "" },
    { path: "a.ts", line: 7, severity: "high", text: "" },
  ];
  expect(start(risky, {}, { findings })).toEqual({ path: "a.ts", line: 7, why: "finding" });
  expect(start(risky)).toEqual({ path: ".vscode/settings.json", why: "risk" });
  expect(start(files)).toEqual({ path: "b.ts", why: "largest" });
  expect(start([file("yarn.lock")])).toEqual({ path: "yarn.lock", why: "largest" });
});
