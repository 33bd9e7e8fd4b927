import { joinParagraphs, sliceWholeCharacters, truncate } from "../../../lib/text";

/** A section of a Slack message holds 3,000 characters, and this leaves a margin. */
const SECTION_CHARS = 2900;
const MAX_SECTIONS = 4;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** Converts Markdown to Slack's markup, escaped so that it mentions nobody, and splits it into sections. */
export function toSlackSections(markdown: string): string[] {
  let rest = markdown
    .replace(/\*\*([^*\n]+)\*\*/g, "*$1*")
    .replace(/!?\[([^[\]\n]*)\]\((http[^\s)]*)\)/g, "$1 ($2)")
    .replace(/[&<>]/g, (sign) => ENTITIES[sign] ?? sign);
  const sections: string[] = [];
  while (rest !== "") {
    const isLast = rest.length <= SECTION_CHARS || sections.length === MAX_SECTIONS - 1;
    // A section ends at a line break if one is near, and never inside an entity.
    const section = isLast
      ? truncate(rest, SECTION_CHARS)
      : sliceWholeCharacters(rest, 0, SECTION_CHARS).replace(/\n[^\n]{0,500}$|&\w{0,3}$/, "");
    // A code block that is cut in two is closed here, and opened again in the next section.
    const endsInCode = section.split("```").length % 2 === 0;
    sections.push(endsInCode ? `${section}\n\`\`\`` : section);
    rest = isLast ? "" : `${endsInCode ? "```\n" : ""}${rest.slice(section.length).replace(/^\n+/, "")}`;
  }
  return sections.filter((section) => section.trim() !== "");
}

export function fromSlackMarkup(text = ""): string {
  return text
    .replace(/<((?:https?|mailto):[^|>]*)(?:\|([^>]*))?>/g, (_match, url: string, label?: string) =>
      label && !url.includes(label) ? `${label} (${url})` : url,
    )
    .replace(/<([@#!][^|>]*)(?:\|[^>]*)?>/g, (_match, name: string) => name.replace("!", "@"))
    .replace(/&(lt|gt|amp);/g, (entity) => Object.keys(ENTITIES).find((sign) => ENTITIES[sign] === entity) ?? entity);
}

/** In Slack's API, attachments are forwarded messages and the cards of bots, not files. */
export function fromSlackAttachments(attachments: { text?: string; fallback?: string }[] = []): string {
  return joinParagraphs(...attachments.map(({ text, fallback }) => fromSlackMarkup(text ?? fallback)));
}
