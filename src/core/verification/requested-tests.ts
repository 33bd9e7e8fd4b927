import type { TestOutcome } from "../../domain/verification/command-run";
import { escapeRegExp } from "../../lib/text";

const ASKS_TO_FIX_TESTS =
  /\b(fix|mend|repair)\b[^.\n]{0,30}\b(failing|failed|red|broken) tests?\b|\b(fix|mend|repair) (the |all |our )*(tests|test suite|test failures?|CI)\s*($|[.,;!])|\b(make|get) (the |all |our )*(failing )?(tests?|test suite|CI) (to )?(pass|green)|修复[^。\n]{0,8}测试|让[^。\n]{0,8}测试通过|テストを(修正|直|通)/im;
/** A title such as "timeout" occurs in requests that have nothing to do with its test. */
const PLAIN_WORD = /^[A-Za-z][a-z]*$/;
const MENTIONS_TESTS = /\b(tests?|specs?|fail\w*|pass\w*|red|green)\b|测试|テスト/i;

/** Of the tests that fail on the base, finds those that a request names, or all if it asks to fix the tests. */
export function findRequestedTests(request: string, failing: TestOutcome[]): TestOutcome[] {
  const mentions = (text = ""): boolean =>
    text !== "" && new RegExp(`(?<!\\w)${escapeRegExp(text)}(?!\\w)`, "i").test(request);
  const namesTitle = (title: string): boolean =>
    mentions(title) && (!PLAIN_WORD.test(title) || MENTIONS_TESTS.test(request));
  const named = failing.filter(({ title, file }) => namesTitle(title) || mentions(file?.split("/").at(-1)));
  return named.length === 0 && ASKS_TO_FIX_TESTS.test(request) ? failing : named;
}
