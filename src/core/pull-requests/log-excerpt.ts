import { stripVTControlCharacters } from "node:util";
import { truncate, truncateMiddle } from "../../lib/text";

const MAX_EXCERPT_LENGTH = 8000;
const KEPT_LINES = { beforeFailure: 4, afterFailure: 12, atEnd: 15 };
const FAILURE_LINE = /\b(errors?|fail(ed|ure|ing)?|fatal|panic|exception|traceback|not ok)\b|Error\b|[✖✗×]/i;
const SUCCESS_LINE = /\b(0|no) (errors?|fail\w*)\b|\bfail(ed|ures)?:? 0\b|^\s*(ok|✓|✔|PASS)\s/i;
/** The timestamps and markers that GitHub Actions and GitLab put before each line and each section. */
const CI_LINE_PREFIX = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][ +])?|section_(?:start|end):\d+:\S+/g;

/** Keeps the lines around each failure in a CI log, and the log's last lines. */
export function excerptCheckLog(log: string): string {
  const lines = stripVTControlCharacters(log)
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => truncate(line.replace(CI_LINE_PREFIX, ""), 400));
  const kept = lines.map((_line, index) => index >= lines.length - KEPT_LINES.atEnd);
  for (const [index, line] of lines.entries()) {
    if (FAILURE_LINE.test(line) && !SUCCESS_LINE.test(line))
      kept.fill(true, Math.max(0, index - KEPT_LINES.beforeFailure), index + KEPT_LINES.afterFailure + 1);
  }
  const shown = lines.flatMap((line, index) => (kept[index] ? line : kept[index + 1] ? "[…]" : []));
  return truncateMiddle(shown.join("\n"), MAX_EXCERPT_LENGTH, "[…]");
}
