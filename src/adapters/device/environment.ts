/** Variables that programs need to find their tools, their home and the network. None of them is a credential. */
const INHERITED = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\\w+|TZ|TMPDIR|XDG_(CONFIG|CACHE|DATA|STATE)_HOME",
    "(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|PIP_CERT",
    "(JAVA|CARGO|RUSTUP|PNPM|VOLTA|ANDROID|GRADLE_USER)_HOME|(PYENV|RBENV|DOTNET)_ROOT|(NVM|FNM|ASDF|DEVELOPER)_DIR",
    "GO(PATH|ROOT|BIN|CACHE|MODCACHE)|GEM_(HOME|PATH)|SDKROOT|PKG_CONFIG_PATH|LD_LIBRARY_PATH",
    "SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|TE?MP|USER(PROFILE|NAME)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA",
    "PROGRAM(DATA|W6432|FILES(\\(X86\\))?)|PSMODULEPATH|OS|PROCESSOR_ARCHITECTURE|NUMBER_OF_PROCESSORS",
  ].join("|")})$`,
  "i",
);

export function inheritedEnvironment(): Record<string, string> {
  const entries = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return Object.fromEntries(entries) as Record<string, string>;
}

/** For a Worker's commands. Whatever would wait for a person ends at once instead. */
export function commandEnvironment(): Record<string, string> {
  return {
    ...inheritedEnvironment(),
    CI: "1",
    TERM: "dumb",
    NO_COLOR: "1",
    PAGER: "cat",
    GIT_PAGER: "cat",
    EDITOR: "false",
    VISUAL: "false",
    GIT_EDITOR: "false",
    GIT_TERMINAL_PROMPT: "0",
    GCM_INTERACTIVE: "never",
  };
}
