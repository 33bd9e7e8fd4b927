import { truncateMiddle } from "../../lib/text";

const MAX_SHOWN_LENGTH = 4000;
/** A model sees these as an ordinary space or as nothing, so they have to be named. */
const INVISIBLE = /[^\S \r\n]|\p{Cf}/gu;

/** Shows the first lines of `text` that hold `needle` but for white space and the style of punctuation. */
export function describeNearMatch(text: string, needle: string): string | undefined {
  const lines = text.replace(/^\ufeff/, "").split(/\r?\n/);
  const foldedLines = lines.map(fold);
  const foldedNeedle = fold(needle);
  const start = foldedLines.join("").indexOf(foldedNeedle);
  if (foldedNeedle === "" || start < 0) return undefined;
  const findLine = (index: number): number => {
    let end = 0;
    return foldedLines.findIndex(({ length }) => (end += length) > index);
  };
  const first = findLine(start);
  const match = lines.slice(first, findLine(start + foldedNeedle.length - 1) + 1).join("\n");
  const invisible = [...new Set(match.match(INVISIBLE))].map(nameCharacter);
  const note = invisible.length > 0 ? ` It has characters that are hard to see: ${invisible.join(", ")}.` : "";
  return `The text at line ${first + 1} differs only in white space or punctuation.${note} If you meant it, copy it exactly:\n${truncateMiddle(match, MAX_SHOWN_LENGTH)}`;
}

function fold(text: string): string {
  return text
    .normalize("NFKC")
    .replace(/[‘’‚“”„"]/g, "'")
    .replace(/[\p{Pd}−]/gu, "-")
    .replace(/[\s\p{Cf}]/gu, "");
}

function nameCharacter(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return character === "\t" ? "tab" : `U+${hex.padStart(4, "0")}`;
}
