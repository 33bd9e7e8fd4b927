import { expect, test } from "vitest";
import { VerdictArguments } from "../../../src/domain/review/verdict";

const parseFinding = (finding) =>
  VerdictArguments.parse({ verdict: "revise", summary: "No.", findings: [{ path: "a.js", text: "Bad.", ...finding }] })
    .findings[0];

test.each([
  ["Critical", "high"],
  ["blocker", "high"],
  ["warning", "medium"],
  [undefined, "medium"],
  ["non-blocking", "low"],
  ["nit", "low"],
])("the severity %s means %s", (severity, expected) => {
  expect(parseFinding({ severity }).severity).toBe(expected);
});

test.each([
  [12, 12],
  ["12-15", 12],
  [0, undefined],
  ["the whole file", undefined],
  [undefined, undefined],
])("the line %s means %s", (line, expected) => {
  expect(parseFinding({ line }).line).toBe(expected);
});

test("findings may be left out, or sent as text", () => {
  expect(VerdictArguments.parse({ verdict: "Approve", summary: "Good." })).toEqual({
    verdict: "approve",
    summary: "Good.",
    findings: [],
  });
  const findings = JSON.stringify([{ path: "./a.js", text: "Bad." }]);
  expect(VerdictArguments.parse({ verdict: "revise", summary: "No.", findings }).findings).toEqual([
    { path: "a.js", severity: "medium", text: "Bad." },
  ]);
});

test("a model cannot say that a result is unreviewed", () => {
  expect(VerdictArguments.safeParse({ verdict: "unreviewed", summary: "No." }).success).toBe(false);
});
