import { mkdir, open, rename } from "node:fs/promises";
import { dirname } from "node:path";
import { getErrorCode, getErrorMessage, UserError } from "../../lib/errors";

/** Makes a new name in the folder survive a power cut. Windows cannot open a folder, and does not need this. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}

export async function makeFolderDurably(path: string): Promise<void> {
  const topmostNew = await mkdir(path, { recursive: true, mode: 0o700 });
  if (!topmostNew) return;
  for (let made = path; made.length >= topmostNew.length; made = dirname(made)) await syncFolder(dirname(made));
}

/** Writes `<path>.new` and renames it, so that readers see the old content or the new, and never a part. */
export async function replaceFileAtomically(path: string, content: string | Uint8Array): Promise<void> {
  const draft = await open(`${path}.new`, "w", 0o600);
  try {
    await draft.writeFile(content);
    await draft.datasync();
  } finally {
    await draft.close();
  }
  await rename(`${path}.new`, path);
  await syncFolder(dirname(path));
}

export function diskWriteError(path: string, error: unknown): UserError {
  const isFull = ["ENOSPC", "EDQUOT", "EFBIG"].includes(getErrorCode(error) ?? "");
  return new UserError(
    isFull
      ? `The disk that holds ${path} is full, so this was not saved. Free some space and try again. All that was saved before is intact.`
      : `Superagent cannot write to ${path} (${getErrorMessage(error)}). Fix that, or point SUPERAGENT_HOME at a folder that you can write to.`,
    { cause: error },
  );
}
