import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, realpath, rename, stat, unlink } from "node:fs/promises";
import { uptime } from "node:os";
import { dirname, join } from "node:path";
import { ignoreMissingFile } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { listFolderPaths } from "../disk/read-files";
import { removeFolder } from "../disk/remove-folder";
import { copyFolder } from "./copy-folder";
import type { NpmInstall } from "./npm-install";

/** A template expires, because a version manager can change the toolchain behind the same program. */
const MAX_AGE_MS = 24 * 3_600_000;
const MAX_TEMPLATES = 3;

/** Keeps unpacked packages where no sandbox can reach them. Each user gets a copy, and never a link. */
export class InstallTemplates {
  private readonly mutex = createMutex();

  constructor(private readonly folder: string) {}

  /**
   * Puts the install's folders into `target`, and returns false if the caller must install after all. If there is no
   * template, `unpack` may give a checkout from which to take one. The copy is made at `staging`, a new path where no
   * sandbox may write, and then moved into place.
   */
  async copyTo(
    { target, staging }: { target: string; staging: string },
    { inputs, folders }: NpmInstall,
    unpack: () => Promise<string | undefined>,
    signal: AbortSignal,
  ): Promise<boolean> {
    const root = await realpath(target);
    // A ticket may have replaced a workspace by a link, which would lead the copy out of its folder.
    const parents = folders.map((folder) => dirname(join(root, folder)));
    for (const parent of parents) if ((await realpath(parent).catch(() => undefined)) !== parent) return false;

    const template = join(this.folder, createHash("sha256").update(inputs).digest("hex"));
    const makeIfMissing = async (): Promise<void> => {
      const checkout = (await readCreationTime(template)) ? undefined : await unpack();
      if (checkout) await this.save(template, checkout, folders);
    };
    if (!(await readCreationTime(template))) await this.mutex(makeIfMissing, signal);
    const createdAt = await readCreationTime(template);
    if (!createdAt) return false;
    try {
      await mkdir(dirname(staging), { recursive: true, mode: 0o700 });
      await copyFolder(template, staging, signal);
      // A template that was deleted meanwhile may have been copied only in part.
      if ((await readCreationTime(template)) !== createdAt) return false;
      for (const folder of folders) {
        // Neither call follows a link at this path. Both refuse a folder with files, which the caller's install replaces.
        await unlink(join(root, folder)).catch(ignoreMissingFile);
        if (existsSync(join(staging, folder))) await rename(join(staging, folder), join(root, folder));
      }
      return true;
    } catch {
      signal.throwIfAborted();
      return false;
    } finally {
      await removeFolder(staging);
    }
  }

  private async save(template: string, checkout: string, folders: string[]): Promise<void> {
    const draft = join(dirname(checkout), "template");
    for (const folder of folders) {
      await mkdir(dirname(join(draft, folder)), { recursive: true });
      await rename(join(checkout, folder), join(draft, folder)).catch(ignoreMissingFile);
    }
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const paths = await listFolderPaths(this.folder);
    const saved = await Promise.all(paths.map(async (path) => ({ path, at: await readCreationTime(path) })));
    for (const [index, { path, at }] of saved.sort((one, other) => other.at - one.at).entries()) {
      // Moving it first means that a killed process leaves no half of a template.
      if (!at || index >= MAX_TEMPLATES - 1) await rename(path, `${draft}-${randomUUID()}`).catch(ignoreMissingFile);
    }
    await rename(draft, template).catch((error: unknown) => {
      // Another process may have saved the same template first.
      if (!existsSync(template)) throw error;
    });
    await removeFolder(dirname(checkout));
  }
}

/** Returns 0 for a missing or expired template. Its files are not synced, so it does not outlive a restart either. */
async function readCreationTime(template: string): Promise<number> {
  const { mtimeMs = 0 } = (await stat(template).catch(ignoreMissingFile)) ?? {};
  return Date.now() - mtimeMs < Math.min(MAX_AGE_MS, uptime() * 1000) ? mtimeMs : 0;
}
