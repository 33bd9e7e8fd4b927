import { toOneLine } from "../../lib/text";

const ZERO_WIDTH_SPACE = "\u200b";

/** Makes text safe for notifications, pickers and task names, where `[a](command:b)` is a link and `$(a)` an icon. */
export function sanitizeLine(text: string, length: number): string {
  return toOneLine(text, length).replaceAll("](", `]${ZERO_WIDTH_SPACE}(`).replaceAll("$(", `$${ZERO_WIDTH_SPACE}(`);
}

/** Stops Chat from loading a picture, whose address could leak data. Chat itself disables HTML and command links. */
export function sanitizeMarkdown(text: string): string {
  return text.replaceAll("![", `!${ZERO_WIDTH_SPACE}[`);
}

export function escapeMarkdown(text: string): string {
  return text.trim().replace(/[\\`*_[\]<>#|~&$]/g, "\\$&");
}
