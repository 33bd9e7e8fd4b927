import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { listFolderPaths } from "../disk/read-files";
import { removeFolder } from "../disk/remove-folder";
import { isProcessAlive } from "../process/process-table";
import { CHECKS_FOLDER } from "./context";

/** Names an owner of checks that lives only as long as this process. */
export function createProcessOwner(): string {
  return `run-${process.pid}-${randomUUID().slice(0, 8)}`;
}

/** Removes the folders of such owners whose processes were killed. */
export async function removeAbandonedFolders(store: string): Promise<void> {
  for (const path of await listFolderPaths(join(store, CHECKS_FOLDER))) {
    const pid = /^run-(\d+)-/.exec(basename(path))?.[1];
    if (pid && !isProcessAlive(Number(pid))) await removeFolder(path);
  }
}
