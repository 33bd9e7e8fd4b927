import type { Email } from "postal-mime";

/**
 * Whether the receiving server vouches for the domain in From. Anyone can write these headers, so only the topmost
 * counts, and only if it bears that server's name (RFC 8601, section 7.1).
 */
export function isAuthenticated({ headers, from }: Email, server: string): boolean {
  const froms = headers.filter(({ key }) => key === "from");
  const domain = from?.address?.split("@").at(-1)?.toLowerCase();
  const [name = "", ...results] = plain(headers.find(({ key }) => key === "authentication-results")?.value ?? "")
    .toLowerCase()
    .split(";");
  const verdicts = results
    .map((result) => result.trim().split(/\s+/))
    .filter(([verdict]) => verdict?.startsWith("dmarc="));
  return (
    froms.length === 1 &&
    plain(froms[0]?.value ?? "").split("@").length === 2 &&
    name.trim().split(/\s/)[0] === server.toLowerCase() &&
    verdicts.length > 0 &&
    verdicts.every((words) => words[0] === "dmarc=pass" && words.includes(`header.from=${domain}`))
  );
}

/** Less comments and quoted strings, in which a server repeats what the sender wrote. */
function plain(value: string): string {
  let [kept, depth, quoted] = ["", 0, false];
  for (const [piece] of value.matchAll(/\\.|[^]/g)) {
    if (piece === '"' && depth === 0) quoted = !quoted;
    else if (piece === "(" && !quoted) depth++;
    else if (piece === ")" && depth > 0) depth--;
    else if (!quoted && depth === 0) kept += piece;
  }
  return kept;
}
