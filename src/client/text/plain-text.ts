import { fromMarkdown } from "mdast-util-from-markdown";

/** Only short excerpts are shown, and a long plan would be slow to parse. */
const MAX_PARSED_CHARS = 2000;
const INLINE_PARENTS = ["paragraph", "heading", "emphasis", "strong", "link", "linkReference"];

interface MarkdownNode {
  type: string;
  value?: string;
  alt?: string | null;
  children?: MarkdownNode[];
}

/** Returns the start of a Markdown text without its formatting, for a row of a list or a notification. */
export function markdownToPlainText(markdown: string): string {
  return extractText(fromMarkdown(markdown.slice(0, MAX_PARSED_CHARS)));
}

function extractText({ type, value, alt, children = [] }: MarkdownNode): string {
  if (type === "break") return " ";
  return value ?? alt ?? children.map(extractText).join(INLINE_PARENTS.includes(type) ? "" : " · ");
}
