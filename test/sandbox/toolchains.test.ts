import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder, writeFiles } from "../support/repository";
import { openSandbox, setVariables } from "../support/sandbox";

function writePrograms(folder, programs) {
  writeFiles(folder, programs);
  for (const path of Object.keys(programs)) chmodSync(join(folder, path), 0o755);
}

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

const UNSET = Object.fromEntries(
  ["CARGO_HOME", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "SDKMAN_DIR", "MISE_DATA_DIR"].map((name) => [
    name,
    undefined,
  ]),
);

test.each([
  ["screen", "screen"],
  ["dumb", "xterm-256color"],
  [undefined, "xterm-256color"],
])("a person's TERM of %s is %s for commands, which are not told of CI or to drop colours", async (theirs, inside) => {
  setVariables({ TERM: theirs });
  const tree = await openSandbox();
  expect((await tree.command('echo "$TERM|$CI|$NO_COLOR"')).text).toBe(`${inside}||\n[Exit code 0.]`);
});

test("toolchains in the person's home run though they are not on the PATH, and their credentials stay hidden", async () => {
  const home = scratchFolder();
  const keys = [".cargo/credentials.toml", ".gradle/gradle.properties", ".m2/settings.xml", ".nvm/.npmrc"];
  writeFiles(home, {
    ...Object.fromEntries(keys.map((path) => [path, "planted"])),
    ".rustup/word": "rustup\n",
    ".pyenv/versions/3/word": "pyenv\n",
    ".nvm/alias/default": "9",
    "jdk/lib/word": "jdk\n",
    ".config/mise/config.toml": '[tools]\ne = "1"\n[env]\nKEY = "planted"',
  });
  writePrograms(home, {
    ".cargo/bin/a": 'cat "$RUSTUP_HOME/word"',
    ".pyenv/shims/b": 'cat "$PYENV_ROOT/versions/3/word"',
    ".nvm/versions/node/v9.1.0/bin/c": "echo nvm",
    ".nvm/versions/node/v90.0.0/bin/c": "echo not the default",
    ".sdkman/candidates/d/1/bin/d": "echo sdkman",
    ".local/share/mise/installs/e/1/bin/e": "echo mise",
    "jdk/bin/f": 'cat "$JAVA_HOME/lib/word"',
  });
  link("1", join(home, ".sdkman/candidates/d/current"));
  link("1", join(home, ".local/share/mise/installs/e/latest"));
  setVariables({ ...UNSET, HOME: home, JAVA_HOME: join(home, "jdk") });
  const tree = await openSandbox();
  expect((await tree.command("a; b; c; d; e; f")).text).toBe("rustup\npyenv\nnvm\nsdkman\nmise\njdk\n[Exit code 0.]");
  expect((await tree.command(`grep -rl plante[d] ${home} ~`)).text).toBe("[Exit code 1.]");
});

test.each(["a link", "RUSTUP_HOME"])("rustup is found on another disk, by %s", async (way) => {
  const [home, disk] = [scratchFolder(), scratchFolder()];
  writeFiles(disk, { "rustup/word": "rustup", "cargo/credentials.toml": "planted" });
  writePrograms(disk, { "cargo/bin/a": 'cat "$RUSTUP_HOME/word"' });
  const named = { RUSTUP_HOME: join(disk, "rustup"), CARGO_HOME: join(disk, "cargo") };
  if (way === "a link") for (const name of ["rustup", "cargo"]) link(join(disk, name), join(home, `.${name}`));
  setVariables({ ...UNSET, HOME: home, ...(way !== "a link" && named) });
  const tree = await openSandbox();
  expect((await tree.command(`a; grep -rls plante[d] ${home}/ ${disk}`)).text).toMatch(/^rustup\n\[Exit code [12].\]$/);
});

test("a link on the PATH brings its program's installation, but not a checkout or a folder with a credential", async () => {
  const home = scratchFolder();
  const reads = 'cat "$(dirname "$(readlink -f "$0")")/../lib/word"';
  writeFiles(home, {
    "tool/lib/word": "tool\n",
    "work/lib/word": "planted",
    "work/.git/HEAD": "",
    ".gradle/lib/word": "",
    ".gradle/gradle.properties": "planted",
  });
  writePrograms(home, { "tool/bin/a": reads, "work/bin/b": "echo work", ".gradle/bin/c": "" });
  for (const program of ["tool/bin/a", "work/bin/b", ".gradle/bin/c"])
    link(join(home, program), join(home, "links", program.at(-1)));
  setVariables({ HOME: home, PATH: `${join(home, "links")}:${process.env.PATH}` });
  const tree = await openSandbox();
  expect((await tree.command(`a; b; grep -rl plante[d] ${home}`)).text).toBe("tool\nwork\n[Exit code 1.]");
});
