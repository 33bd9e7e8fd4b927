import { expect, test } from "vitest";
import { requireFitInWindow, toEditorModelError } from "../../../src/adapters/model/editor-errors";

test("a request that Copilot would silently cut is an overflow, unless the model states no window", () => {
  expect(() => requireFitInWindow(5001, 5000, "big")).toThrow(expect.objectContaining({ kind: "overflow" }));
  expect(() => requireFitInWindow(5000, 5000, "big")).not.toThrow();
  expect(() => requireFitInWindow(5001, 0, "big")).not.toThrow();
});

test.each([
  [{ name: "ChatQuotaExceeded" }, { kind: "setup" }],
  [{ code: "NoPermissions" }, { kind: "setup" }],
  [{ code: "Blocked" }, { kind: "transient", retryAfterMs: 60_000 }],
])("an error of VS Code's with %j is read as %j", (fields, expected) => {
  expect(toEditorModelError(Object.assign(new Error("No."), fields), "big")).toMatchObject(expected);
});
