import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

const ZERO_WIDTH_SPACE = "\u200b";
/** What starts a mention, HTML, an entity that could spell either, or a picture. */
const MARKUP_START = /(?<![A-Za-z\d])@(?!\u200b)|<(?=[A-Za-z!/?])|&(?=#|\w+;)|!(?=\[)/g;
const ISSUE_CLOSING_KEYWORD =
  /\b(clo|fi|res|imp)(?=(?:s(?:e[sd]?|ing)|x(?:e[sd]|ing)?|olv(?:e[sd]?|ing)|lement(?:s|ed|ing)?):?\s+(?:issues?\s+)?\S{0,200}(?:#|\/issues\/|GH-)\d)/gi;

/** For a title or a commit's message: it mentions nobody, closes no issue and runs no quick action. */
export function sanitizeForgeText(text: string): string {
  return breakForgeCommands(text).replace(MARKUP_START, `$&${ZERO_WIDTH_SPACE}`);
}

/** The same for Markdown, whose code stays as it is. */
export function sanitizeForgeMarkdown(markdown: string): string {
  // Breaking up HTML can change what is code, so it is parsed until nothing changes.
  for (let text = breakForgeCommands(markdown); ;) {
    const code = findCodeRanges(fromMarkdown(text));
    const next = text.replace(MARKUP_START, (mark: string, at: number) =>
      code.some(([start, end]) => start <= at && at < end) ? mark : mark + ZERO_WIDTH_SPACE,
    );
    if (next === text) return text;
    text = next;
  }
}

/** GitLab finds these with patterns of its own, which take other things for code than Markdown does. */
function breakForgeCommands(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/^\/(?=\w+(\s|$))/gm, `${ZERO_WIDTH_SPACE}/`)
    .replace(ISSUE_CLOSING_KEYWORD, `$&${ZERO_WIDTH_SPACE}`);
}

function findCodeRanges(node: Nodes): [number, number][] {
  // In a table, a bar ends the cell even within backticks.
  const isCode = node.type === "code" || (node.type === "inlineCode" && !/[|\n]/.test(node.value));
  if (isCode) return [[node.position?.start.offset ?? 0, node.position?.end.offset ?? 0]];
  return "children" in node ? node.children.flatMap(findCodeRanges) : [];
}
