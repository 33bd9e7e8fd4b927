import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { RepositorySummary } from "../../domain/repository-summary";
import { replaceFileAtomically } from "./durable";
import { listFolderPaths } from "./read-files";

const SUMMARY_FILE = "summary.json";

export function writeSummary(store: string, summary: RepositorySummary): Promise<void> {
  return replaceFileAtomically(join(store, SUMMARY_FILE), `${JSON.stringify(summary)}\n`);
}

/** Returns undefined if the summary is missing, damaged or of another format. */
export function readSummary(store: string): Promise<RepositorySummary | undefined> {
  return readFile(join(store, SUMMARY_FILE), "utf8")
    .then((text) => RepositorySummary.parse(JSON.parse(text)))
    .catch(() => undefined);
}

/** Reads the summaries of the stores in Superagent's home, other than those in `except`. */
export async function readSummaries(
  home: string,
  except: string[],
): Promise<{ store: string; summary: RepositorySummary }[]> {
  const stores = (await listFolderPaths(home)).filter((store) => !except.includes(store));
  const found = await Promise.all(stores.map(async (store) => ({ store, summary: await readSummary(store) })));
  return found.flatMap(({ store, summary }) => (summary ? { store, summary } : []));
}
