import { expect, test } from "vitest";
import { compareSuites } from "../../../src/core/verification/suite-changes";

const FILE = "tests/test_size.py";

/** pytest names a case by its position and its values. */
function compareCases(before, after) {
  const source = (values) =>
    `@parametrize("args, expected", [\n${values.map((value) => `    ([${value}], ${value}),\n`).join("")}])\ndef test_size(args, expected):\n    assert size(*args) == expected\n`;
  const outcomes = (values) =>
    values.map((value, index) => ({
      name: `args${index}-${value}`,
      suite: "test_size",
      title: "test_size",
      file: FILE,
      status: "passed",
    }));
  const sources = { before: new Map([[FILE, source(before)]]), after: new Map([[FILE, source(after)]]) };
  const { added, missing } = compareSuites(outcomes(before), outcomes(after), sources);
  return { added: added.map(({ name }) => name), missing: missing.length };
}

test("a case that is put before others counts as new, though their numbers shift", () =>
  expect(compareCases([1, 2], [1, 9, 2])).toEqual({ added: expect.arrayContaining(["args1-9"]), missing: 0 }));

test("a case whose values are rewritten is neither new nor missing", () =>
  expect(compareCases([1, 2], [1, 9])).toEqual({ added: [], missing: 0 }));

test("a case that is removed is missing", () => expect(compareCases([1, 2, 3], [1, 3]).missing).toBe(1));
