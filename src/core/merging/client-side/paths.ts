import { shortId } from "../../../domain/tickets/ticket";
import { truncate } from "../../../lib/text";
import type { TreeStore } from "../../../ports/tree-store";

/** Joins paths or other names for a message, and cuts a long list short. */
export function formatNames(names: string[]): string {
  return truncate(names.join(", "), 400);
}

export function formatTickets(ids: string[]): string {
  return `${ids.length === 1 ? "ticket" : "tickets"} ${formatNames(ids.map(shortId))}`;
}

export function pathsOf(files: { path: string }[]): string[] {
  return files.map(({ path }) => path);
}

export async function diffPaths(commits: TreeStore, from: string, to: string): Promise<string[]> {
  return pathsOf(await commits.listChanges(from, to));
}
