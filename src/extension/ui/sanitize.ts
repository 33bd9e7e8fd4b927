import { toOneLine } from "../../lib/text";

const ZERO_WIDTH_SPACE = "\u200b";

/** For notifications, pickers and task names, where VS Code would turn `[a](command:b)` and `$(icon)` into more. */
export function sanitizeLine(text: string, length: number): string {
  return toOneLine(text, length).replaceAll("](", `]${ZERO_WIDTH_SPACE}(`).replaceAll("$(", `$${ZERO_WIDTH_SPACE}(`);
}

/** Chat already leaves HTML and command links alone. It would load a picture, though, and so tell its server. */
export function sanitizeMarkdown(text: string): string {
  return text.replaceAll("![", `!${ZERO_WIDTH_SPACE}[`);
}
