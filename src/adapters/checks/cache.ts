import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import { CommandRun } from "../../domain/verification/command-run";
import { ignoreMissingFile } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { removeFolder } from "../disk/remove-folder";
import { inheritedEnvironment } from "../process/environment";

/** A run says less of today once the toolchain, or a dependency with no lockfile, may have changed. */
const MAX_AGE_MS = 24 * 3_600_000;

const CachedRun = z.object({ at: z.number(), run: CommandRun });

/** The runs of commands, each under all that its outcome depends on. */
export class CommandRunCache {
  constructor(private readonly folder: string) {}

  async find(key: string, { now, notBefore }: { now: number; notBefore: number }): Promise<CommandRun | undefined> {
    const text = await readFile(this.path(key), "utf8").catch(ignoreMissingFile);
    const saved = CachedRun.safeParse(text && JSON.parse(text)).data;
    return saved && saved.at >= Math.max(notBefore, now - MAX_AGE_MS) ? saved.run : undefined;
  }

  async save(key: string, run: CommandRun, at: number): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    for (const name of await readdir(this.folder)) {
      const file = await stat(join(this.folder, name)).catch(ignoreMissingFile);
      if (file && file.mtimeMs < Date.now() - MAX_AGE_MS) await rm(join(this.folder, name), { force: true });
    }
    const draft = join(this.folder, randomUUID());
    await writeFile(draft, JSON.stringify({ at, run }), { flush: true });
    await rename(draft, this.path(key));
  }

  private path(key: string): string {
    return join(this.folder, `${createHash("sha256").update(key).digest("hex")}.json`);
  }
}

/**
 * What the repository's checks share. Only runs on the person's own commits add to it, and every sandbox gets a copy of
 * the downloads, so no ticket can change what another's checks use.
 */
export class SharedCheckCache {
  readonly runs: CommandRunCache;
  private readonly queues = new Map<string, ReturnType<typeof createMutex>>();
  private readonly downloads: string;
  private readonly downloadsInTurn = createMutex();

  constructor(private readonly folder: string) {
    this.runs = new CommandRunCache(join(folder, "runs"));
    this.downloads = join(folder, "downloads");
  }

  /** Tickets that want the same run take turns, so that the first one's serves them all. */
  withRunLock<T>(key: string, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const queue = this.queues.get(key) ?? createMutex();
    this.queues.set(key, queue);
    return queue(work, signal);
  }

  copyDownloadsTo(target: string): Promise<void> {
    return this.downloadsInTurn(async () => {
      if (!existsSync(this.downloads)) return;
      // Node's own copy takes several times as long over thousands of files. Only Linux and macOS have a sandbox.
      const flags = process.platform === "darwin" ? ["-cRp"] : ["-a", "--reflink=auto"];
      await promisify(execFile)("cp", [...flags, this.downloads, target], { env: inheritedEnvironment() }).catch(() =>
        // Another process may have replaced them meanwhile. Part of a cache is worse than none.
        removeFolder(target),
      );
    });
  }

  /** Takes over the folder `source`, and leaves the downloads that it replaces beside it. */
  replaceDownloads(source: string): Promise<void> {
    return this.downloadsInTurn(async () => {
      if (!existsSync(source)) return;
      await mkdir(this.folder, { recursive: true, mode: 0o700 });
      await rename(this.downloads, `${source}.old`).catch(ignoreMissingFile);
      await rename(source, this.downloads);
    });
  }
}
