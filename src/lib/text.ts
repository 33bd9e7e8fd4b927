let segmenter: Intl.Segmenter | undefined;

/** The start of the character, as a reader sees it, that covers `index`. */
function findCharacterStart(text: string, index: number): number {
  const from = Math.max(0, index - 64);
  segmenter ??= new Intl.Segmenter();
  const segment = segmenter.segment(text.slice(from, index + 64)).containing(index - from);
  return segment ? from + segment.index : text.length;
}

/** Like `slice`, but never through the middle of a character. */
export function sliceWholeCharacters(text: string, start: number, end: number): string {
  return text.slice(findCharacterStart(text, start), findCharacterStart(text, end));
}

export function truncate(text: string, length: number): string {
  return text.length <= length ? text : `${sliceWholeCharacters(text, 0, length - 1)}…`;
}

export function toOneLine(text: string, length: number): string {
  return truncate(text.replace(/[\s\p{Cc}]+/gu, " ").trim(), length);
}

/** Without case, accents or differences of width, for searching. */
export function normalizeForSearch(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
}

export function formatCount(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** At most `length` characters: the head and the tail, with `marker` for what was between. */
export function truncateMiddle(text: string, length: number, marker: string): string {
  if (text.length <= length) return text;
  const half = Math.max(0, Math.floor((length - marker.length) / 2) - 16);
  return [sliceWholeCharacters(text, 0, half), marker, sliceWholeCharacters(text, text.length - half, text.length)]
    .join("\n")
    .trim();
}

/** As a block of Markdown that nothing in the text can end. */
export function toCodeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text.replace(/\r?\n$/, "")}\n${fence}`;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** As one word of a POSIX shell. */
export function shellQuote(text: string): string {
  return /^[\w./@:=+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function joinParagraphs(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
