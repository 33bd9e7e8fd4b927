import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { inheritedEnvironment } from "../process/environment";
import { lowerPriority } from "../process/priority";

/**
 * Copies a folder to a path that does not exist, by copy-on-write where the file system has it. Node's own copy takes
 * several times as long over thousands of files. Only Linux and macOS have a sandbox, and so need this.
 */
export async function copyFolder(source: string, target: string, signal?: AbortSignal): Promise<void> {
  const flags = process.platform === "darwin" ? ["-cRp"] : ["-a", "--reflink=auto"];
  const copying = promisify(execFile)("cp", [...flags, source, target], { env: inheritedEnvironment(), signal });
  lowerPriority(copying.child);
  await copying;
}
