import { expect, test } from "vitest";
import { describeCheck } from "../../src/client/text/transcript";

test.each([
  ["before", 1, "without the fix, the tests failed (exit code 1), as they should: npm test"],
  ["before", 127, "without the fix, the tests could not start (exit code 127): npm test"],
  ["verify", 1, "verify failed (exit code 1): npm test"],
])("a %s run that exits with %i reads as %j", (role, exitCode, text) => {
  expect(describeCheck({ role, exitCode, command: "npm test" })).toBe(text);
});
