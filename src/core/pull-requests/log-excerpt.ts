import { stripVTControlCharacters } from "node:util";
import { truncate, truncateMiddle } from "../../lib/text";

const MAX_EXCERPT_LENGTH = 8000;
const [BEFORE, AFTER, TAIL] = [4, 12, 15];
const FAILURE_LINE = /\b(errors?|fail(ed|ure|ing)?|fatal|panic|exception|traceback|not ok)\b|Error\b|[✖✗×]/i;
const SUCCESS_LINE = /\b(0|no) (errors?|fail\w*)\b|\bfail(ed|ures)?:? 0\b|^\s*(ok|✓|✔|PASS)\s/i;
/** What GitHub Actions and GitLab put before each line and each section. */
const CI_LINE_PREFIX = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][ +])?|section_(?:start|end):\d+:\S+/g;

/** The lines of a check's log around those that tell of trouble, and its last ones. */
export function excerptCheckLog(log: string): string {
  const lines = stripVTControlCharacters(log)
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => truncate(line.replace(CI_LINE_PREFIX, ""), 400));
  const kept = lines.map((_line, index) => index >= lines.length - TAIL);
  for (const [index, line] of lines.entries()) {
    if (FAILURE_LINE.test(line) && !SUCCESS_LINE.test(line))
      kept.fill(true, Math.max(0, index - BEFORE), index + AFTER + 1);
  }
  const shown = lines.flatMap((line, index) => (kept[index] ? line : kept[index + 1] ? "[…]" : []));
  return truncateMiddle(shown.join("\n"), MAX_EXCERPT_LENGTH, "[…]");
}
