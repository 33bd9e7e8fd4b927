import type { TestOutcome } from "../../domain/command-run";
import { escapeRegExp } from "../../domain/text";

const MEND_THE_TESTS =
  /\b(fix|mend|repair)\b[^.\n]{0,30}\b(failing|failed|red|broken) tests?\b|\b(fix|mend|repair) (the |all |our )*(tests?|test suite|test failures?|CI)\b|\b(make|get) (the |all |our )*(failing )?(tests?|test suite|CI) (to )?(pass|green)|修复[^。\n]{0,8}测试|让[^。\n]{0,8}测试通过|テストを(修正|直|通)/i;

/** Of the tests that are red on the base, those that a request names, or all of them if it asks to mend the tests. */
export function testsAskedFor(request: string, red: TestOutcome[]): TestOutcome[] {
  const mentions = (text: string | undefined): boolean =>
    Boolean(text) && new RegExp(`(?<!\\w)${escapeRegExp(text ?? "")}(?!\\w)`, "i").test(request);
  const named = red.filter(({ title, file }) => mentions(title) || mentions(file?.split("/").at(-1)));
  return named.length === 0 && MEND_THE_TESTS.test(request) ? red : named;
}
