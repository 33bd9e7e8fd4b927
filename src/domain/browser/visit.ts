import * as z from "zod";
import { BrowserSteps } from "./step";

/** A JPEG has at most this many characters in base64. */
export const MAX_JPEG_LENGTH = 300_000;

/** Steps for a browser to carry out, and what to report of the page after the last. */
export const PageVisit = z.object({
  steps: BrowserSteps,
  /** The site that a path belongs to, such as `http://localhost:5173`. By default it is the open page's. */
  origin: z.string().optional(),
  /** Starts from a blank page of the default size, with no cookies, storage or cache. */
  fresh: z.boolean().optional(),
  /** How long to keep trying a server that refuses connections, as one does while it starts. */
  serverWaitMs: z.number().optional(),
  picture: z.boolean().optional(),
  /** The picture is a small JPEG, and not a PNG. */
  jpeg: z.boolean().optional(),
});
export type PageVisit = z.infer<typeof PageVisit>;

export const StepFailure = z.object({
  /** The index of the step. The later ones were not carried out. */
  step: z.number(),
  /**
   * - `expectation`: the page works, and `expect` or `absent` does not hold.
   * - `element`: what the step names is missing, or cannot be used.
   * - `address`: the address is refused, or its server gave no page.
   * - `browser`: the page hung, or the browser crashed or could not start. The open page is lost.
   */
  kind: z.enum(["expectation", "element", "address", "browser"]),
  message: z.string(),
});
export type StepFailure = z.infer<typeof StepFailure>;

/** What a browser saw. A page chooses all of these texts, so they are data. The lists begin at the last report. */
export const PageReport = z.object({
  url: z.string(),
  title: z.string(),
  /** The HTTP status of the open page. */
  status: z.number().optional(),
  /** The page's accessibility tree. */
  text: z.string(),
  consoleErrors: z.array(z.string()),
  failedRequests: z.array(z.string()),
  /** What else happened, such as a dialog, a download or a popup. */
  notices: z.array(z.string()),
  failure: StepFailure.optional(),
  /** The window in base64, one pixel for each CSS pixel. It is also taken after a failed step, if it can be. */
  picture: z.string().optional(),
});
export type PageReport = z.infer<typeof PageReport>;

export function createFailedReport(failure: StepFailure): PageReport {
  return { url: "", title: "", text: "", consoleErrors: [], failedRequests: [], notices: [], failure };
}
