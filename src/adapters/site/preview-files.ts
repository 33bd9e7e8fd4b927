// A preview runs in the process of the person who asked for it, and has a file in the store meanwhile. Any process can
// therefore list the previews, and end one by deleting its file.
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { ignoreMissingFile } from "../../lib/errors";
import { listFolderPaths } from "../disk/read-files";
import { isProcessAlive } from "../process/process-table";

export const PREVIEWS_FOLDER = "previews";
/** A file that has not been touched for this long was left by a killed process, whose id may be in use again. */
const ABANDONED_AFTER_MS = 60_000;

/** A preview has no `url` while its site is starting. */
const ListedPreview = z.object({ ticket: z.hex(), commit: z.hex(), pid: z.int(), url: z.string().optional() });
export type ListedPreview = z.infer<typeof ListedPreview>;

export async function listPreviews(store: string): Promise<ListedPreview[]> {
  const paths = await listFolderPaths(join(store, PREVIEWS_FOLDER));
  const previews = await Promise.all(paths.sort().map((path) => readLivePreview(path).catch(ignoreMissingFile)));
  return previews.filter((preview) => preview !== undefined);
}

/** Asks the ticket's preview to end, or with no ticket all previews. Each does so within a second. */
export async function endPreviews(store: string, ticket?: string): Promise<void> {
  for (const path of await listFolderPaths(join(store, PREVIEWS_FOLDER)))
    if (ticket === undefined || basename(path).startsWith(`${ticket}.`)) await rm(path, { force: true });
}

/** The file of a preview that this process runs. */
export class PreviewFile {
  private constructor(
    private readonly path: string,
    private readonly preview: ListedPreview,
  ) {}

  /** Ends any earlier preview of the ticket. */
  static async create(store: string, ticket: string, commit: string): Promise<PreviewFile> {
    const path = join(store, PREVIEWS_FOLDER, `${ticket}.${randomUUID()}.json`);
    const preview = { ticket, commit, pid: process.pid };
    await endPreviews(store, ticket);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, JSON.stringify(preview));
    return new PreviewFile(path, preview);
  }

  async setUrl(url: string): Promise<void> {
    // This flag does not bring back a file that has been deleted.
    await writeFile(this.path, JSON.stringify({ ...this.preview, url }), { flag: "r+" }).catch(ignoreMissingFile);
  }

  /** Shows that the preview still runs. Returns false if it has been asked to end. */
  touch(): Promise<boolean> {
    const now = new Date();
    return utimes(this.path, now, now).then(
      () => true,
      () => false,
    );
  }

  remove(): Promise<void> {
    return rm(this.path, { force: true });
  }
}

async function readLivePreview(path: string): Promise<ListedPreview | undefined> {
  const preview = ListedPreview.safeParse(parse(await readFile(path, "utf8"))).data;
  const isRecent = Date.now() - (await stat(path)).mtimeMs < ABANDONED_AFTER_MS;
  return preview && isRecent && isProcessAlive(preview.pid) ? preview : undefined;
}
