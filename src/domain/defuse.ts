import { fromMarkdown } from "mdast-util-from-markdown";
import type { Nodes } from "mdast";

const BREAK = "\u200b";
/** What starts a mention, HTML, an entity that could spell either, or a picture. */
const MARKUP = /(?<![A-Za-z\d])@(?!\u200b)|<(?=[A-Za-z!/?])|&(?=#|\w+;)|!(?=\[)/g;
const CLOSING =
  /\b(clo|fi|res|imp)(?=(?:s(?:e[sd]?|ing)|x(?:e[sd]|ing)?|olv(?:e[sd]?|ing)|lement(?:s|ed|ing)?):?\s+(?:issues?\s+)?\S{0,200}(?:#|\/issues\/|GH-)\d)/gi;

/** For a title or a commit's message: it mentions nobody, closes no issue and runs no quick action. */
export function defusePlain(text: string): string {
  return defuseCommands(text).replace(MARKUP, `$&${BREAK}`);
}

/** The same for Markdown, whose code stays as it is. */
export function defuse(markdown: string): string {
  // Breaking up HTML can change what is code, so it is parsed until nothing changes.
  for (let text = defuseCommands(markdown); ;) {
    const code = codeIn(fromMarkdown(text));
    const next = text.replace(MARKUP, (mark: string, at: number) =>
      code.some(([start, end]) => start <= at && at < end) ? mark : mark + BREAK,
    );
    if (next === text) return text;
    text = next;
  }
}

/** GitLab finds these with patterns of its own, which take other things for code than Markdown does. */
function defuseCommands(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/^\/(?=\w+(\s|$))/gm, `${BREAK}/`)
    .replace(CLOSING, `$&${BREAK}`);
}

function codeIn(node: Nodes): [number, number][] {
  // In a table, a bar ends the cell even within backticks.
  const isCode = node.type === "code" || (node.type === "inlineCode" && !/[|\n]/.test(node.value));
  if (isCode) return [[node.position?.start.offset ?? 0, node.position?.end.offset ?? 0]];
  return "children" in node ? node.children.flatMap(codeIn) : [];
}
