import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join } from "node:path";

/** The variable that names each version manager's folder, and that folder's usual place in a person's home. */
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

export function versionManagerFolder(name: keyof typeof VERSION_MANAGER_FOLDERS): string {
  return process.env[name] || join(homedir(), VERSION_MANAGER_FOLDERS[name]);
}

/** Adds the toolchains that only a shell's start-up files put on the PATH, which an editor may never have read. */
export function addToolchainsToPath(path: string): string {
  const { CARGO_HOME, JAVA_HOME } = process.env;
  const installed = [
    join(CARGO_HOME || join(homedir(), ".cargo"), "bin"),
    ...["shims", "bin"].map((name) => join(versionManagerFolder("PYENV_ROOT"), name)),
    ...findNvmDefault().map((version) => join(version, "bin")),
    ...(JAVA_HOME ? [join(JAVA_HOME, "bin")] : []),
    ...listFolderByVersion(join(versionManagerFolder("SDKMAN_DIR"), "candidates")).map((tool) =>
      join(tool, "current", "bin"),
    ),
    ...listFolderByVersion(join(versionManagerFolder("MISE_DATA_DIR"), "installs")).map((tool) =>
      join(tool, "latest", "bin"),
    ),
  ].filter((folder) => existsSync(folder));
  return [...new Set([...path.split(delimiter), ...installed].filter(isAbsolute))].join(delimiter);
}

/** The paths in a folder, in the order of their version numbers. None if it cannot be read. */
export function listFolderByVersion(folder: string): string[] {
  try {
    return readdirSync(folder)
      .sort(new Intl.Collator("en", { numeric: true }).compare)
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The newest Node that nvm's default alias matches, or else its newest. */
function findNvmDefault(): string[] {
  const versions = listFolderByVersion(join(versionManagerFolder("NVM_DIR"), "versions", "node"));
  const file = join(versionManagerFolder("NVM_DIR"), "alias", "default");
  const alias = existsSync(file) ? readFileSync(file, "utf8").trim().replace(/^v/, "") : "";
  const matching = versions.filter((folder) => `${basename(folder)}.`.startsWith(`v${alias}.`));
  return (matching.length > 0 ? matching : versions).slice(-1);
}
