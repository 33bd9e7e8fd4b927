import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { CommandRun } from "../../domain/verification/command-run";
import { ignoreMissingFile } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { listFolderPaths, readTextIfExists } from "../disk/read-files";
import { removeFolder } from "../disk/remove-folder";
import { copyFolder } from "./copy-folder";

/** A cached run expires, because the toolchain, or a dependency with no lockfile, may have changed since. */
const MAX_AGE_MS = 24 * 3_600_000;

const CachedRun = z.object({ at: z.number(), run: CommandRun });

/** Keeps runs of commands on disk. A run's key must hold everything that its outcome depends on. */
export class CommandRunCache {
  constructor(private readonly folder: string) {}

  async find(key: string, { now, notBefore }: { now: number; notBefore: number }): Promise<CommandRun | undefined> {
    const text = await readTextIfExists(this.toPath(key));
    const cached = CachedRun.safeParse(text && JSON.parse(text)).data;
    return cached && cached.at >= Math.max(notBefore, now - MAX_AGE_MS) ? cached.run : undefined;
  }

  async save(key: string, run: CommandRun, at: number): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    for (const path of await listFolderPaths(this.folder)) {
      const stats = await stat(path).catch(ignoreMissingFile);
      if (stats && stats.mtimeMs < Date.now() - MAX_AGE_MS) await rm(path, { force: true });
    }
    const draft = join(this.folder, randomUUID());
    await writeFile(draft, JSON.stringify({ at, run }), { flush: true });
    await rename(draft, this.toPath(key));
  }

  private toPath(key: string): string {
    return join(this.folder, `${createHash("sha256").update(key).digest("hex")}.json`);
  }
}

/**
 * The runs and downloaded packages that all of a repository's checks share. Only runs on the person's own commits add
 * to this cache, and every sandbox gets a copy of the downloads, so no ticket can change what another's checks use.
 */
export class SharedCheckCache {
  readonly runs: CommandRunCache;
  private readonly runMutexes = new Map<string, ReturnType<typeof createMutex>>();
  private readonly downloads: string;
  private readonly downloadsMutex = createMutex();

  constructor(private readonly folder: string) {
    this.runs = new CommandRunCache(join(folder, "runs"));
    this.downloads = join(folder, "downloads");
  }

  /** Tickets that need the same run wait for each other, so that all but the first find it in the cache. */
  withRunLock<T>(key: string, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const mutex = this.runMutexes.get(key) ?? createMutex();
    this.runMutexes.set(key, mutex);
    return mutex(work, signal);
  }

  copyDownloadsTo(target: string): Promise<void> {
    return this.downloadsMutex(async () => {
      if (!existsSync(this.downloads)) return;
      // Another process may have replaced the downloads meanwhile, and half a cache is worse than none.
      await copyFolder(this.downloads, target).catch(() => removeFolder(target));
    });
  }

  /** Moves the folder `source` into the cache. The old downloads go to `source.old`, for the caller to delete. */
  replaceDownloads(source: string): Promise<void> {
    return this.downloadsMutex(async () => {
      if (!existsSync(source)) return;
      await mkdir(this.folder, { recursive: true, mode: 0o700 });
      await rename(this.downloads, `${source}.old`).catch(ignoreMissingFile);
      await rename(source, this.downloads);
    });
  }
}
