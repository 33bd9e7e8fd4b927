import { stripVTControlCharacters } from "node:util";
import type { StepFailure } from "../../../domain/browser/visit";
import { getErrorMessage } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";

export class StepError extends Error {
  constructor(
    readonly kind: StepFailure["kind"],
    message: string,
  ) {
    super(message);
  }
}

/** Playwright's message starts with its method's name, and ends with a log of its attempts, which may hold the cause. */
export function describePlaywrightError(error: unknown): string {
  const [first = "", ...log] = stripVTControlCharacters(getErrorMessage(error)).split("\n");
  const cause = log.findLast((line) => /intercepts pointer events|element is (not|outside)|\[err\]/.test(line));
  return toOneLine(`${first.replace(/^\w+\.\w+: (Error: )?/, "")} ${cause?.replace(/^\s*- /, "") ?? ""}`, 500);
}
