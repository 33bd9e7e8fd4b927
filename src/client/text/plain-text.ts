import { fromMarkdown } from "mdast-util-from-markdown";

/** No excerpt is longer, and a plan can be slow to parse. */
const MAX_PARSED_CHARS = 2000;
const INLINE_PARENTS = ["paragraph", "heading", "emphasis", "strong", "link", "linkReference"];

interface MarkdownNode {
  type: string;
  value?: string;
  alt?: string | null;
  children?: MarkdownNode[];
}

/** The start of a model's Markdown as words without marks, for a row or a notification. */
export function markdownToPlainText(markdown: string): string {
  return extractText(fromMarkdown(markdown.slice(0, MAX_PARSED_CHARS)));
}

function extractText({ type, value, alt, children = [] }: MarkdownNode): string {
  if (type === "break") return " ";
  return value ?? alt ?? children.map(extractText).join(INLINE_PARENTS.includes(type) ? "" : " · ");
}
