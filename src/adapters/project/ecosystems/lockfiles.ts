import { posix } from "node:path";
import { shellQuote } from "../../../lib/text";
import { findNodeRelockCommand } from "./node";
import { type ListedProjectFiles, projectFilesUnder } from "./project-files";

const NODE_LOCKFILES = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock"];
/** Each command keeps the locked versions that still fit the manifests. */
const RELOCK_COMMANDS = new Map([
  ["uv.lock", "uv lock --no-build"],
  // Poetry 1 upgrades every package without this flag, and Poetry 2 no longer has it.
  ["poetry.lock", "poetry lock $(poetry lock --help | grep -o -m 1 -e --no-update)"],
  ["Cargo.lock", "cargo update --workspace"],
  ["go.sum", "go mod tidy"],
]);

/** Returns the command that brings a lockfile in line with its manifests, or undefined if the file is no lockfile. */
export async function findRelockCommand(files: ListedProjectFiles, path: string): Promise<string | undefined> {
  const { dir, base: name } = posix.parse(path);
  const project = dir ? projectFilesUnder(files, dir) : files;
  // If a folder has the lockfiles of two managers, one manager's command would leave the other's file as it was.
  const isNode = NODE_LOCKFILES.filter((lockfile) => project.has(lockfile)).join() === name;
  const command = isNode ? await findNodeRelockCommand(project) : RELOCK_COMMANDS.get(name);
  return command && dir ? `cd ${shellQuote(`./${dir}`)} && ${command}` : command;
}
