import type { Email } from "postal-mime";

/** iCloud writes one header for each check, each under a name of its own, and DMARC's is not the first. */
const ICLOUD = /(^|\.)icloud\.com$/;
const ICLOUD_DMARC = "dmarc.icloud.com";

/**
 * Whether the receiving server vouches for the domain in From. Anyone can write these headers, so only the topmost
 * counts, and only if it bears that server's name (RFC 8601, section 7.1). On iCloud, only its other checks may stand above.
 */
export function isMailAuthenticated({ headers, from }: Email, server: string): boolean {
  const froms = headers.filter(({ key }) => key === "from");
  const domain = from?.address?.split("@").at(-1)?.toLowerCase();
  const all = headers.flatMap(({ key, value }) => (key === "authentication-results" ? parseResultsHeader(value) : []));
  const isICloud = ICLOUD.test(server.toLowerCase());
  const expected = isICloud ? ICLOUD_DMARC : server.toLowerCase();
  const { name, results = [] } = all.find((one) => !isICloud || one.name === expected || !ICLOUD.test(one.name)) ?? {};
  const verdicts = results
    .map((result) => result.trim().split(/\s+/))
    .filter(([verdict]) => verdict?.startsWith("dmarc="));
  return (
    froms.length === 1 &&
    stripCommentsAndQuotes(froms[0]?.value ?? "").split("@").length === 2 &&
    name === expected &&
    verdicts.length > 0 &&
    verdicts.every((words) => words[0] === "dmarc=pass" && words.includes(`header.from=${domain}`))
  );
}

function parseResultsHeader(value: string): { name: string; results: string[] } {
  const [first = "", ...results] = stripCommentsAndQuotes(value).toLowerCase().split(";");
  return { name: first.trim().split(/\s/)[0] ?? "", results };
}

/** Less comments and quoted strings, in which a server repeats what the sender wrote. */
function stripCommentsAndQuotes(value: string): string {
  let [kept, depth, quoted] = ["", 0, false];
  for (const [piece] of value.matchAll(/\\.|[^]/g)) {
    if (piece === '"' && depth === 0) quoted = !quoted;
    else if (piece === "(" && !quoted) depth++;
    else if (piece === ")" && depth > 0) depth--;
    else if (!quoted && depth === 0) kept += piece;
  }
  return kept;
}
