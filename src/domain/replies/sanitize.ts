import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

const ZERO_WIDTH_SPACE = "\u200b";
/** Matches the start of a mention, of HTML, of an entity that could spell either, or of a picture. */
const MARKUP_START = /(?<![A-Za-z\d])@(?!\u200b)|<(?=[A-Za-z!/?])|&(?=#|\w+;)|!(?=\[)/g;
const ISSUE_CLOSING_KEYWORD =
  /\b(clo|fi|res|imp)(?=(?:s(?:e[sd]?|ing)|x(?:e[sd]|ing)?|olv(?:e[sd]?|ing)|lement(?:s|ed|ing)?):?\s+(?:issues?\s+)?\S{0,200}(?:#|\/issues\/|GH-)\d)/gi;

/** Keeps a title or a commit message from mentioning anyone, closing an issue or running a quick action. */
export function sanitizeForgeText(text: string): string {
  return breakForgeCommands(text).replace(MARKUP_START, `$&${ZERO_WIDTH_SPACE}`);
}

/** Does the same as `sanitizeForgeText` for Markdown, but leaves markup inside code unchanged. */
export function sanitizeForgeMarkdown(markdown: string): string {
  // Breaking up HTML can change what counts as code, so the text is parsed again until nothing changes.
  for (let text = breakForgeCommands(markdown); ;) {
    const codeRanges = findCodeRanges(fromMarkdown(text));
    const next = text.replace(MARKUP_START, (mark: string, at: number) =>
      codeRanges.some(([start, end]) => start <= at && at < end) ? mark : mark + ZERO_WIDTH_SPACE,
    );
    if (next === text) return text;
    text = next;
  }
}

/** Keeps Markdown from hiding an address behind other words. */
export function breakLinks(markdown: string): string {
  return markdown.replaceAll("](", `]${ZERO_WIDTH_SPACE}(`);
}

/** Also breaks quick actions and closing keywords inside code, since GitLab and Markdown disagree on what is code. */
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
