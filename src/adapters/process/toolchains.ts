import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join } from "node:path";

/** The variable that names each version manager's folder, and that folder's usual place in the user's home. */
export const VERSION_MANAGER_FOLDERS = {
  RUSTUP_HOME: ".rustup",
  VOLTA_HOME: ".volta",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  NVM_DIR: ".nvm",
  SDKMAN_DIR: ".sdkman",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  PYTHONUSERBASE: ".local",
};

export function versionManagerPath(name: keyof typeof VERSION_MANAGER_FOLDERS, ...inside: string[]): string {
  const folder = process.env[name] || join(homedir(), VERSION_MANAGER_FOLDERS[name]);
  return inside.length > 0 ? join(folder, ...inside) : folder;
}

export function getCargoHome(): string {
  return process.env.CARGO_HOME || join(homedir(), ".cargo");
}

/** Adds the toolchains that only a shell's start-up files put on the PATH, since an editor may not read those. */
export function addToolchainsToPath(path: string): string {
  const { JAVA_HOME } = process.env;
  const sdkmanTools = listFolderByVersion(versionManagerPath("SDKMAN_DIR", "candidates"));
  const miseTools = listFolderByVersion(versionManagerPath("MISE_DATA_DIR", "installs"));
  const installed = [
    join(getCargoHome(), "bin"),
    ...["shims", "bin"].map((name) => versionManagerPath("PYENV_ROOT", name)),
    ...findNvmDefault().map((version) => join(version, "bin")),
    ...(JAVA_HOME ? [join(JAVA_HOME, "bin")] : []),
    ...sdkmanTools.map((tool) => join(tool, "current", "bin")),
    ...miseTools.map((tool) => join(tool, "latest", "bin")),
  ].filter((folder) => existsSync(folder));
  return [...new Set([...path.split(delimiter), ...installed].filter(isAbsolute))].join(delimiter);
}

/** Returns the paths in a folder in the order of their version numbers, or none if the folder cannot be read. */
export function listFolderByVersion(folder: string): string[] {
  try {
    return readdirSync(folder)
      .sort(new Intl.Collator("en", { numeric: true }).compare)
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** Finds the newest Node that nvm's default alias matches, or else the newest that nvm has. */
function findNvmDefault(): string[] {
  const versions = listFolderByVersion(versionManagerPath("NVM_DIR", "versions", "node"));
  const file = versionManagerPath("NVM_DIR", "alias", "default");
  const alias = existsSync(file) ? readFileSync(file, "utf8").trim().replace(/^v/, "") : "";
  const matching = versions.filter((folder) => `${basename(folder)}.`.startsWith(`v${alias}.`));
  return (matching.length > 0 ? matching : versions).slice(-1);
}
