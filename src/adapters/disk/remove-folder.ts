import { execFile } from "node:child_process";
import { chmod, lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { getErrorCode, ignoreMissingFile, UserError } from "../../lib/errors";
import { waitForOwnTurn } from "../../lib/event-loop";

const PERMISSION_ERROR_CODES = ["EACCES", "EPERM"];

/** Deletes a folder without following links in it. Some tools, such as Go, make their folders read-only. */
export async function removeFolder(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });
  try {
    if (process.platform !== "win32") await removeInAnotherProcess(path).catch(() => undefined);
    await remove().catch(async (error: unknown) => {
      if (!PERMISSION_ERROR_CODES.includes(getErrorCode(error) ?? "")) throw error;
      await makeWritable(path);
      await remove();
    });
  } catch (cause) {
    if (![...PERMISSION_ERROR_CODES, "EBUSY"].includes(getErrorCode(cause) ?? "")) throw cause;
    throw new UserError(
      `${path} cannot be deleted, because something in it is in use or belongs to another user. Delete it yourself.`,
      { cause },
    );
  }
}

/** Node's `rm` queues work for all of a folder's files at once, and the journal's next write would wait behind it. */
async function removeInAnotherProcess(path: string): Promise<void> {
  if (!(await lstat(path)).isDirectory() || (await readdir(path)).length === 0) return;
  await waitForOwnTurn();
  await promisify(execFile)("/bin/rm", ["-rf", "--", path], { env: {} });
}

/** Makes a folder and all folders in it writable, without following links. */
async function makeWritable(path: string): Promise<void> {
  if (!(await lstat(path).catch(ignoreMissingFile))?.isDirectory()) return;
  await chmod(path, 0o700).catch(ignoreMissingFile);
  for (const entry of (await readdir(path, { withFileTypes: true }).catch(ignoreMissingFile)) ?? [])
    if (entry.isDirectory()) await makeWritable(join(path, entry.name));
}
