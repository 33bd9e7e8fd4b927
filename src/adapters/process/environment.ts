import { delimiter, isAbsolute } from "node:path";
import which from "which";
import { addToolchainsToPath } from "./toolchains";

/** Programs need these variables to find their tools, their home and the network. None of them is a credential. */
const INHERITED_VARIABLES = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\\w+|TZ|TMPDIR|XDG_(CONFIG|CACHE|DATA|STATE)_HOME",
    "(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|PIP_CERT|GIT_SSL_CAINFO|UV_(NATIVE_TLS|SYSTEM_CERTS)",
    "(JAVA|CARGO|RUSTUP|PNPM|VOLTA|ANDROID|GRADLE_USER)_HOME|(PYENV|RBENV|DOTNET)_ROOT|(NVM|FNM|ASDF|SDKMAN|DEVELOPER)_DIR",
    "(ASDF|MISE)_DATA_DIR|PYENV_VERSION|RUSTUP_(TOOLCHAIN|AUTO_INSTALL)",
    "GO(PATH|ROOT|BIN|CACHE|MODCACHE)|GEM_(HOME|PATH)|SDKROOT|PKG_CONFIG_PATH|LD_LIBRARY_PATH",
    "SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|TE?MP|USER(PROFILE|NAME)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA",
    "PROGRAM(DATA|W6432|FILES(\\(X86\\))?)|PSMODULEPATH|OS|PROCESSOR_ARCHITECTURE|NUMBER_OF_PROCESSORS",
  ].join("|")})$`,
  "i",
);

export function inheritedEnvironment(): Record<string, string> {
  const names = Object.keys(process.env).filter((name) => INHERITED_VARIABLES.test(name));
  const entries = names.map((name) => [name, process.env[name]] as const);
  // A relative folder on the PATH would let a file in a worktree stand in for git.
  const cleanPath = (path: string): string => path.split(delimiter).filter(isAbsolute).join(delimiter);
  return Object.fromEntries(entries.map(([name, text = ""]) => [name, /^path$/i.test(name) ? cleanPath(text) : text]));
}

/** For a person's own git, whose hooks may need any variable but Superagent's and those that name a repository. */
export function personalEnvironment(): Record<string, string> {
  const excluded = /^(SUPERAGENT_|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$)/;
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value = ""]) => (excluded.test(name) ? [] : [[name, value]])),
  );
}

/** The environment of a Worker's commands. A pager, editor or prompt ends at once, and does not wait for a person. */
export function commandEnvironment(): Record<string, string> {
  const inherited = inheritedEnvironment();
  const { TERM } = process.env;
  return {
    ...inherited,
    ...(process.platform !== "win32" && { PATH: addToolchainsToPath(inherited.PATH ?? "") }),
    // Test suites that draw prompts or colours fail on a dumb terminal, and an editor started from a menu has no TERM.
    TERM: TERM && TERM !== "dumb" ? TERM : "xterm-256color",
    COREPACK_ENABLE_DOWNLOAD_PROMPT: "0",
    // Development servers that would open a browser take this as a no.
    BROWSER: "none",
    PAGER: "cat",
    GIT_PAGER: "cat",
    EDITOR: "false",
    VISUAL: "false",
    GIT_EDITOR: "false",
    GIT_TERMINAL_PROMPT: "0",
    GCM_INTERACTIVE: "never",
  };
}

/** Whether a Worker's command would find the program. */
export function isProgramInstalled(program: string): boolean {
  return which.sync(program, { nothrow: true, path: commandEnvironment().PATH }) !== null;
}
