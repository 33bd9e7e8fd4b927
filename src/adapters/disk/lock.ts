import { spawnSync, type StdioOptions } from "node:child_process";
import { constants, type FileHandle, open } from "node:fs/promises";
import { getErrorCode, UserError } from "../../lib/errors";
import { diskWriteError } from "./durable";

/** The flags that lock a file as it is opened, where the system has them. Node has no names for these flags. */
const LOCKING_FLAGS: Partial<Record<NodeJS.Platform, number>> = {
  darwin: 0x20 | constants.O_NONBLOCK, // O_EXLOCK
  win32: 0x10000000, // UV_FS_O_EXLOCK
};

/**
 * Locks a file until the handle is closed, or returns undefined if it is locked. The lock is the operating system's,
 * so it is free the moment its holder dies, and never before, even if the holder is suspended.
 */
export async function tryLockFile(path: string): Promise<FileHandle | undefined> {
  const flags = LOCKING_FLAGS[process.platform];
  let file: FileHandle;
  try {
    file = await open(path, constants.O_RDWR | constants.O_CREAT | (flags ?? 0), 0o600);
  } catch (error) {
    if (getErrorCode(error) === "EAGAIN" || getErrorCode(error) === "EBUSY") return undefined;
    throw diskWriteError(path, error);
  }
  if (flags !== undefined) return file;

  // The lock belongs to the open file, which flock(1) shares with this process, so it stays when flock has ended.
  const env = { PATH: `${process.env.PATH}:/usr/bin:/bin` };
  const stdio: StdioOptions = ["ignore", "ignore", "pipe", file.fd];
  const { status, error, stderr } = spawnSync("flock", ["-n", "3"], { env, stdio });
  if (status === 0) return file;
  await file.close();
  if (status === 1) return undefined;
  throw new UserError(
    `Superagent cannot lock ${path} (${error?.message ?? stderr.toString().trim()}). It needs flock, from util-linux, and a SUPERAGENT_HOME on a local disk.`,
  );
}
