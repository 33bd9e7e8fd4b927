import { basename } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { Refusal } from "../domain/refusal";
import { shortId } from "../domain/ticket";
import type { ChangedFile } from "../domain/worktree";
import type { Connections } from "./connections";
import { inertLine } from "./inert";
import { t } from "./words";

export const SCHEME = "superagent";

const Place = z.object({ ticket: z.string(), result: z.number(), side: z.enum(["base", "result"]) });

/** Which file of which commit an address of ours stands for. */
export function placeOf({ path, query }: vscode.Uri): z.infer<typeof Place> & { path: string } {
  return { ...Place.parse(JSON.parse(query)), path: path.slice(1) };
}

/** Both sides of a review come from commits, so it shows what was checked, and no other extension runs in a worktree. */
export function registerReviewFiles(connections: Connections): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri): Promise<string> {
      const place = placeOf(uri);
      const bytes = Buffer.from(await (await connections.holding(place.ticket)).call("file", place), "base64");
      return bytes.includes(0) ? t("A binary file of {0} bytes.", bytes.length) : new TextDecoder().decode(bytes);
    },
  });
}

/** Opens one of a ticket's results, or else its latest, against its base: one file, or else all. */
export async function openReview(
  connections: Connections,
  what: { ticket: string; result?: number; path?: string },
): Promise<void> {
  const client = await connections.holding(what.ticket);
  const { id, title } = await client.call("ticket", { ticket: what.ticket });
  const result = (await client.call("results", { ticket: id })).findLast((one) => (what.result ?? one.id) === one.id);
  if (!result?.files.length) throw new Refusal(t("This ticket has delivered no changes."));
  const address = (path: string, side: "base" | "result"): vscode.Uri =>
    vscode.Uri.from({
      scheme: SCHEME,
      path: `/${path}`,
      query: JSON.stringify({ ticket: id, result: result.id, side }),
    });
  const sides = ({ path, change }: ChangedFile): (vscode.Uri | undefined)[] => [
    change === "added" ? undefined : address(path, "base"),
    change === "deleted" ? undefined : address(path, "result"),
  ];
  await vscode.commands.executeCommand("setContext", "superagent.hasReviewed", true);
  const file = result.files.find(({ path }) => path === what.path);
  if (!file) {
    const all = result.files.map((one) => [address(one.path, "result"), ...sides(one)]);
    return vscode.commands.executeCommand("vscode.changes", inertLine(title, 60), all);
  }
  const [before, after] = sides(file);
  await (before && after
    ? vscode.commands.executeCommand("vscode.diff", before, after, `${basename(file.path)} (${shortId(id)})`)
    : vscode.commands.executeCommand("vscode.open", before ?? after));
}
