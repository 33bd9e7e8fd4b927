import type { TestOutcome } from "../../domain/verification/command-run";
import { escapeRegExp } from "../../lib/text";

const ASKS_TO_FIX_TESTS =
  /\b(fix|mend|repair)\b[^.\n]{0,30}\b(failing|failed|red|broken) tests?\b|\b(fix|mend|repair) (the |all |our )*(tests|test suite|test failures?|CI)\s*($|[.,;!])|\b(make|get) (the |all |our )*(failing )?(tests?|test suite|CI) (to )?(pass|green)|修复[^。\n]{0,8}测试|让[^。\n]{0,8}测试通过|テストを(修正|直|通)/im;
/** A title such as "timeout" occurs in requests that have nothing to do with its test. */
const PLAIN_WORD = /^[A-Za-z][a-z]*$/;
const MENTIONS_TESTS = /\b(tests?|specs?|fail\w*|pass\w*|red|green)\b|测试|テスト/i;

/** Of the tests that are red on the base, those that a request names, or all of them if it asks to mend the tests. */
export function findRequestedTests(request: string, red: TestOutcome[]): TestOutcome[] {
  const mentions = (text: string | undefined): boolean =>
    Boolean(text) && new RegExp(`(?<!\\w)${escapeRegExp(text ?? "")}(?!\\w)`, "i").test(request);
  const named = red.filter(
    ({ title, file }) =>
      (mentions(title) && (!PLAIN_WORD.test(title) || MENTIONS_TESTS.test(request))) ||
      mentions(file?.split("/").at(-1)),
  );
  return named.length === 0 && ASKS_TO_FIX_TESTS.test(request) ? red : named;
}
