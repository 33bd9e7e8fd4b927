import type { Email } from "postal-mime";

/** iCloud writes a header for each check, each under its own server name, and the DMARC header is not the first. */
const ICLOUD = /(^|\.)icloud\.com$/;
const ICLOUD_DMARC = "dmarc.icloud.com";

/**
 * Whether the receiving server confirms, by DMARC, the domain in From. Anyone can write an Authentication-Results
 * header, so only the topmost counts, and only if it has that server's name (RFC 8601, section 7.1). On iCloud, the
 * headers of iCloud's other checks may stand above it.
 */
export function isMailAuthenticated({ headers, from }: Email, server: string): boolean {
  const fromHeaders = headers.filter(({ key }) => key === "from");
  if (fromHeaders.length !== 1 || stripCommentsAndQuotes(fromHeaders[0]?.value ?? "").split("@").length !== 2)
    return false;
  const isICloud = ICLOUD.test(server.toLowerCase());
  const expectedName = isICloud ? ICLOUD_DMARC : server.toLowerCase();
  const topmost = headers
    .flatMap(({ key, value }) => (key === "authentication-results" ? parseResultsHeader(value) : []))
    .find(({ name }) => !isICloud || name === expectedName || !ICLOUD.test(name));
  if (topmost?.name !== expectedName) return false;
  const domain = from?.address?.split("@").at(-1)?.toLowerCase();
  const dmarc = topmost.results.filter(([verdict]) => verdict?.startsWith("dmarc="));
  return (
    dmarc.length > 0 && dmarc.every((words) => words[0] === "dmarc=pass" && words.includes(`header.from=${domain}`))
  );
}

/** Returns the name of the server that wrote the header, and each of its results as a list of words. */
function parseResultsHeader(value: string): { name: string; results: string[][] } {
  const fields = stripCommentsAndQuotes(value).toLowerCase().split(";");
  const [[name = ""] = [], ...results] = fields.map((field) => field.trim().split(/\s+/));
  return { name, results };
}

/** Comments and quoted strings cannot be trusted, because a server repeats in them what the sender wrote. */
function stripCommentsAndQuotes(value: string): string {
  let [kept, commentDepth, isQuoted] = ["", 0, false];
  for (const [character] of value.matchAll(/\\.|[^]/g)) {
    if (character === '"' && commentDepth === 0) isQuoted = !isQuoted;
    else if (character === "(" && !isQuoted) commentDepth++;
    else if (character === ")" && commentDepth > 0) commentDepth--;
    else if (!isQuoted && commentDepth === 0) kept += character;
  }
  return kept;
}
