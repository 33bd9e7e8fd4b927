import type { PageReport, PageVisit } from "../domain/browser/visit";

/** A browser with an empty profile, which runs where a ticket's or a check's commands run. It starts on first use. */
export interface Browser {
  /** Is bounded in time and size. Whatever goes wrong with the page or the browser is the report's `failure`. */
  visit(visit: PageVisit, signal: AbortSignal): Promise<PageReport>;
  /** Ends the browser. The next visit starts another. */
  close(): void;
}
