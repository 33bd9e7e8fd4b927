import { escapeRegExp } from "../../lib/text";

const QUOTED_TEXT =
  /^[ \t]*>>>[^]*?(?:^[ \t]*>>>|(?![^]))|^[ \t]*>.*$|<blockquote[^]*?(?:<\/blockquote>|(?![^]))|<!--[^]*?(?:-->|(?![^]))/gim;
const CODE_OR_QUOTATION = /(`{3,}|~{3,})[^]*?(?:\1|$)|`[^`\n]*`|"[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」/g;

export function removeQuotedText(text: string): string {
  return text.replace(QUOTED_TEXT, "").trim();
}

/** A mention counts only outside quotations and code. A mention at the start is removed from the returned text. */
export function readMention(text: string, mention: string): { addressed: boolean; text: string } {
  const literal = escapeRegExp(mention);
  const pattern = `(?<![\\w/])${literal}${/\w$/.test(mention) ? "(?![\\w/-])" : ""}`;
  return {
    addressed: new RegExp(pattern, "i").test(removeQuotedText(text).replace(CODE_OR_QUOTATION, " ")),
    text: text.replace(new RegExp(`^\\s*${pattern}[\\s,:，：]*`, "i"), "").trim() || text,
  };
}
