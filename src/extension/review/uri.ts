import * as vscode from "vscode";
import * as z from "zod";
import { ChangedFile } from "../../domain/tickets/worktree";

export const REVIEW_SCHEME = "superagent";

/** A URI says all that its document shows, so that the editor can open it again after a reload. */
const ReviewUriQuery = z.object({
  ticket: z.string(),
  result: z.number(),
  /** The side `findings` is no file. It lists the places of the findings that the diff does not show. */
  side: z.enum(["base", "result", "findings"]),
  /** The file's path on the other side of the diff, if the file exists there. */
  other: z.string().optional(),
  modes: ChangedFile.shape.modes,
  /** The base includes this earlier result's changes. */
  since: z.number().optional(),
  /** The side `findings` has a line for each of these positions in the review's findings. */
  findings: z.array(z.number()).optional(),
});
type ReviewUriQuery = z.infer<typeof ReviewUriQuery>;

export function toReviewUri(path: string, query: ReviewUriQuery): vscode.Uri {
  return vscode.Uri.from({ scheme: REVIEW_SCHEME, path: `/${path}`, query: JSON.stringify(query) });
}

export function parseReviewUri({ path, query }: vscode.Uri): ReviewUriQuery & { path: string } {
  return { ...ReviewUriQuery.parse(JSON.parse(query)), path: path.slice(1) };
}
