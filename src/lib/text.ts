let segmenter: Intl.Segmenter | undefined;

/** Returns the start of the visible character (grapheme) that covers `index`. */
function findCharacterStart(text: string, index: number): number {
  const from = Math.max(0, index - 64);
  segmenter ??= new Intl.Segmenter();
  const segment = segmenter.segment(text.slice(from, index + 64)).containing(index - from);
  return segment ? from + segment.index : text.length;
}

/** Works like `slice`, but never cuts through a visible character. */
export function sliceWholeCharacters(text: string, start: number, end: number): string {
  return text.slice(findCharacterStart(text, start), findCharacterStart(text, end));
}

export function truncate(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${sliceWholeCharacters(text, 0, maxLength - 1)}…`;
}

export function toOneLine(text: string, maxLength: number): string {
  return truncate(text.replace(/[\s\p{Cc}]+/gu, " ").trim(), maxLength);
}

/** Removes case, accents and differences of width. */
export function normalizeForSearch(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
}

/** Groups the digits by hand, because the first call of `toLocaleString` takes as long as two steps of a Worker. */
export function formatInteger(amount: number): string {
  return amount.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function formatCount(amount: number, noun: string): string {
  return `${formatInteger(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Shortens a text to at most `maxLength` characters: its head, then the marker, then its tail. */
export function truncateMiddle(text: string, maxLength: number, marker = "[…]"): string {
  if (text.length <= maxLength) return text;
  const half = Math.max(0, Math.floor((maxLength - marker.length) / 2) - 16);
  const tail = sliceWholeCharacters(text, text.length - half, text.length);
  return [sliceWholeCharacters(text, 0, half), marker, tail].join("\n").trim();
}

/** Wraps a text in a Markdown code fence that nothing in the text can close. */
export function toCodeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text.replace(/\r?\n$/, "")}\n${fence}`;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Quotes a text as one word for a POSIX shell. */
export function shellQuote(text: string): string {
  return /^[\w./@:=+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function joinParagraphs(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
