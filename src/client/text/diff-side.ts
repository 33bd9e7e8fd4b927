import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import type { Translate } from "./translate";

export interface DiffSide {
  bytes: Buffer;
  /** Git's file mode, such as 100755, if the change sets it. */
  mode?: string;
}

/**
 * Renders one side of a changed file for a diff. A difference from the `other` side that would be invisible as text is
 * described in extra lines at the end, where they shift no line number.
 */
export function renderDiffSide(t: Translate, side: DiffSide, other?: DiffSide): string {
  const { bytes } = side;
  const [traits, otherTraits] = [describeInvisibleTraits(t, side), other && describeInvisibleTraits(t, other)];
  // For a file that was added or deleted, only the first trait, its mode, is worth a remark.
  const remarks = traits.filter((trait, index) => trait && (otherTraits ? trait !== otherTraits[index] : index === 0));
  const isBinary = bytes.includes(0);
  const text = isBinary ? "" : decodeUtf8(bytes);
  const looksSame = other && !bytes.equals(other.bytes) && trimLines(text) === trimLines(decodeUtf8(other.bytes));
  const checksum = createHash("sha256").update(bytes).digest("hex").slice(0, 12);
  if (isBinary) remarks.unshift(t("A binary file of {0} bytes, with the checksum {1}", bytes.length, checksum));
  else if (!isUtf8(bytes)) remarks.unshift(t("Not UTF-8, with the checksum {0}", checksum));
  else if (looksSame && !remarks.length) remarks.push(t("Only white space differs. The checksum is {0}", checksum));
  if (remarks.length === 0) return text;
  return `${text}${text && !text.endsWith("\n") ? "\n" : ""}${remarks.map((remark) => `[${remark}]`).join("\n")}`;
}

/** Describes the file's mode, byte order mark and line endings, in that order. An unremarkable trait is "". */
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
