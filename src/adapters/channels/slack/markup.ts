import { joinParagraphs, sliceWholeCharacters, truncate } from "../../../lib/text";

/** A section holds 3,000 characters. */
const MAX_SECTION_CHARS = 2900;
const MAX_SECTIONS = 4;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** Markdown as Slack's own markup, in which it can mention nobody, and in parts that each fit a section. */
export function toSlackSections(markdown: string): string[] {
  const text = markdown
    .replace(/\*\*([^*\n]+)\*\*/g, "*$1*")
    .replace(/!?\[([^[\]\n]*)\]\((http[^\s)]*)\)/g, "$1 ($2)")
    .replace(/[&<>]/g, (sign) => ENTITIES[sign] ?? sign);
  const parts: string[] = [];
  for (let rest = text; rest !== "";) {
    const last = rest.length <= MAX_SECTION_CHARS || parts.length === MAX_SECTIONS - 1;
    const head = last
      ? truncate(rest, MAX_SECTION_CHARS)
      : sliceWholeCharacters(rest, 0, MAX_SECTION_CHARS).replace(/\n[^\n]{0,500}$|&\w{0,3}$/, "");
    // A block of code that is cut in two is closed, and opened again.
    const open = head.split("```").length % 2 === 0;
    parts.push(open ? `${head}\n\`\`\`` : head);
    rest = last ? "" : `${open ? "```\n" : ""}${rest.slice(head.length).replace(/^\n+/, "")}`;
  }
  return parts.filter((part) => part.trim() !== "");
}

export function fromSlackMarkup(text: string): string {
  return text
    .replace(/<((?:https?|mailto):[^|>]*)(?:\|([^>]*))?>/g, (_whole, url: string, label?: string) =>
      label && !url.includes(label) ? `${label} (${url})` : url,
    )
    .replace(/<([@#!][^|>]*)(?:\|[^>]*)?>/g, (_whole, name: string) => name.replace("!", "@"))
    .replace(/&(lt|gt|amp);/g, (entity) => Object.keys(ENTITIES).find((sign) => ENTITIES[sign] === entity) ?? entity);
}

/** Forwarded messages and the cards of bots. */
export function slackAttachmentsText(attachments: { text?: string; fallback?: string }[] = []): string {
  return joinParagraphs(...attachments.map(({ text, fallback }) => fromSlackMarkup(text ?? fallback ?? "")));
}
