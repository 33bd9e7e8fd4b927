import { fromMarkdown } from "mdast-util-from-markdown";

/** No excerpt is longer, and a plan can be slow to parse. */
const MAX_LENGTH = 2000;
const INLINE_PARENTS = ["paragraph", "heading", "emphasis", "strong", "link", "linkReference"];

interface MarkdownNode {
  type: string;
  value?: string;
  alt?: string | null;
  children?: MarkdownNode[];
}

/** The start of a model's Markdown as words without marks, for a row or a notification. */
export function plainText(markdown: string): string {
  return textOf(fromMarkdown(markdown.slice(0, MAX_LENGTH)));
}

function textOf({ type, value, alt, children = [] }: MarkdownNode): string {
  if (type === "break") return " ";
  return value ?? alt ?? children.map(textOf).join(INLINE_PARENTS.includes(type) ? "" : " · ");
}
