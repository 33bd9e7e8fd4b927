import { oneLine } from "../domain/text";

const BREAK = "\u200b";

/** For notifications, pickers and task names, where VS Code would turn `[a](command:b)` and `$(icon)` into more. */
export function inertLine(text: string, length: number): string {
  return oneLine(text, length).replaceAll("](", `]${BREAK}(`).replaceAll("$(", `$${BREAK}(`);
}

/** Chat already leaves HTML and command links alone. It would load a picture, though, and so tell its server. */
export function inertMarkdown(text: string): string {
  return text.replaceAll("![", `!${BREAK}[`);
}
