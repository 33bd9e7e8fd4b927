import { expect, test } from "vitest";
import { markdownToPlainText } from "../../src/client/text/plain-text";
import { NO_SPEND } from "../../src/domain/sessions/spend";
import { findExceededLimit } from "../../src/domain/tickets/budget";
import { formatByteSize, formatDollars } from "../../src/lib/format";

test("an amount of money has its cents, and a small one does not read as nothing", () => {
  expect([0, 0.00002, 0.0023, 0.7, 1234.5].map(formatDollars)).toEqual([
    "$0.00",
    "<$0.0001",
    "$0.0023",
    "$0.70",
    "$1,234.50",
  ]);
  const limit = (usd) => findExceededLimit({ usd, tokens: 1 }, { ...NO_SPEND, costUsd: 20 }, NO_SPEND).limit;
  expect([0.7, 10].map(limit)).toEqual(["$0.70", "$10"]);
});

test("a size is in the unit that fits it", () => {
  expect([0, 43, 12_345, 999_999, 5_250_000, 3e9].map(formatByteSize)).toEqual([
    "0 B",
    "43 B",
    "12.3 kB",
    "1 MB",
    "5.25 MB",
    "3 GB",
  ]);
});

test("Markdown in a row loses its marks and keeps its words", () => {
  const plan = "## Plan\n\n1. Add **cart** to `__init__.py`\n2. See [the docs](https://example.com) of a_b_c";
  expect(markdownToPlainText(plan)).toBe("Plan · Add cart to __init__.py · See the docs of a_b_c");
});
