import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import type { Translate } from "./translate";

export interface DiffSide {
  bytes: Buffer;
  /** Git's mode, if the change sets it. */
  mode?: string;
}

/**
 * One side of a changed file, as a diff shows it. Whatever differs from the `other` side and would not show as text is
 * spelt out in lines at the end, where it shifts no line number.
 */
export function renderDiffSide(t: Translate, side: DiffSide, other?: DiffSide): string {
  const { bytes } = side;
  const [own, theirs] = [describeInvisibleTraits(t, side), other && describeInvisibleTraits(t, other)];
  const remarks = own.filter((trait, index) => trait && (theirs ? trait !== theirs[index] : index === 0));
  const text = bytes.includes(0) ? "" : decodeUtf8(bytes);
  const isHidden = other && !bytes.equals(other.bytes) && trimLines(text) === trimLines(decodeUtf8(other.bytes));
  const checksum = createHash("sha256").update(bytes).digest("hex").slice(0, 12);
  if (bytes.includes(0))
    remarks.unshift(t("A binary file of {0} bytes, with the checksum {1}", bytes.length, checksum));
  else if (!isUtf8(bytes)) remarks.unshift(t("Not UTF-8, with the checksum {0}", checksum));
  else if (isHidden && remarks.length === 0) remarks.push(t("Only white space differs. The checksum is {0}", checksum));
  if (remarks.length === 0) return text;
  return `${text}${text && !text.endsWith("\n") ? "\n" : ""}${remarks.map((remark) => `[${remark}]`).join("\n")}`;
}

/** Its mode, its byte order mark and its line endings. */
function describeInvisibleTraits(t: Translate, { bytes, mode }: DiffSide): string[] {
  const modes: Partial<Record<string, string>> = {
    "100644": t("Not executable"),
    "100755": t("Executable"),
    "120000": t("A symbolic link"),
  };
  const text = bytes.includes(0) ? "" : bytes.toString("latin1");
  const endings = [/\r\n/.test(text) && "CRLF", /(?<!\r)\n/.test(text) && "LF"].filter(Boolean).join(", ");
  return [
    modes[mode ?? ""] ?? "",
    text.startsWith("\xef\xbb\xbf") ? t("With a byte order mark") : "",
    endings.includes("CRLF") ? t("Line endings: {0}", endings) : "",
  ];
}

function decodeUtf8(bytes: Buffer): string {
  return new TextDecoder().decode(bytes);
}

/** VS Code's diff ignores white space at either end of a line, unless it is set not to. */
function trimLines(text: string): string {
  return text.replace(/^[^\S\n]+|[^\S\n]+$/gm, "");
}
