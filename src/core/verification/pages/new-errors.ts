import type { PageReport } from "../../../domain/browser/visit";

/** Ports, line numbers, times and hashes differ between two runs of the same error. An HTTP status does not. */
const VARYING_PART = /:\d+|\d{4,}|(?=[\w-]*\d)[\w-]{6,}/g;

/** Lists what the page logs on the result and not on the base. Nothing is known to be new if the base did not open. */
export function listNewErrors(before: PageReport, after: PageReport): string[] {
  if (!before.url) return [];
  const listErrors = ({ consoleErrors, failedRequests }: PageReport): string[] => [...consoleErrors, ...failedRequests];
  const toKey = (error: string): string => error.replace(VARYING_PART, "#");
  const known = new Set(listErrors(before).map(toKey));
  return [...new Set(listErrors(after).filter((error) => !known.has(toKey(error))))];
}
