import { homedir } from "node:os";
import { join } from "node:path";
import type { SandboxPlace } from "./policy";
import type { Registries } from "./registries";

/** The variables and files that give commands a home of their own, the shared cache, and the person's registries. */
export function furnish(
  { home, temporary, cache }: SandboxPlace,
  { npm, python, go }: Registries,
): { env: Record<string, string>; files: Record<string, string> } {
  const [index] = python;
  const theirs = (name: string, folder: string): Record<string, string> => ({
    [name]: process.env[name] ?? join(homedir(), folder),
  });
  const env = {
    HOME: home,
    TMPDIR: temporary,
    XDG_CONFIG_HOME: join(home, ".config"),
    XDG_DATA_HOME: join(home, ".local", "share"),
    XDG_STATE_HOME: join(home, ".local", "state"),
    XDG_CACHE_HOME: cache,
    npm_config_cache: join(cache, "npm"),
    npm_config_update_notifier: "false",
    pnpm_config_store_dir: join(cache, "pnpm-store"),
    UV_LINK_MODE: "copy",
    CARGO_HOME: join(cache, "cargo"),
    GOMODCACHE: join(cache, "go-modules"),
    GOCACHE: join(cache, "go-build"),
    GRADLE_USER_HOME: join(cache, "gradle"),
    ...theirs("RUSTUP_HOME", ".rustup"),
    ...theirs("VOLTA_HOME", ".volta"),
    ...theirs("PYENV_ROOT", ".pyenv"),
    ...theirs("RBENV_ROOT", ".rbenv"),
    ...theirs("ASDF_DATA_DIR", ".asdf"),
    ...theirs("MISE_DATA_DIR", ".local/share/mise"),
    ...theirs("PYTHONUSERBASE", ".local"),
    ...(index && { PIP_INDEX_URL: index, UV_DEFAULT_INDEX: index }),
    ...(go && { GOPROXY: go }),
    // The library would also send private networks past the proxy, where nothing can be reached or approved.
    NO_PROXY: "localhost,127.0.0.1,0.0.0.0,::1",
    no_proxy: "localhost,127.0.0.1,0.0.0.0,::1",
  };
  const files = {
    [join(home, ".npmrc")]: `${npm.join("\n")}\n`,
    // Left to itself, pnpm would put its store in the worktree, because it cannot link to one on another mount.
    [join(home, ".config", "pnpm", "rc")]: `store-dir=${env.pnpm_config_store_dir}\n`,
  };
  return { env, files };
}
