import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, finish, scripted, write } from "../../support/endpoint";
import { makeRepository, scratchFolder, writeFiles } from "../../support/repository";
import { startSuperagent } from "../../support/runtime";

export const door = (first, last = "z") => `${first}\n${"-\n".repeat(8)}${last}\n`;
export const paint = (colour) => [
  call("edit", { path: "door.txt", old: "white", new: colour }),
  finish(`It is ${colour}.`),
];
const SCRIPTS = {
  Red: paint("red"),
  Blue: [...paint("blue"), write("door.txt", door("purple")), finish("Mixed them.")],
  Gloss: [write("gloss.txt", "gloss"), finish("It shines.")],
};

export const openShop = ({ files, scripts, ...more } = {}) =>
  startSuperagent({
    repo: makeRepository({ "door.txt": door("white"), "mine.txt": "mine\n", ...files }),
    worker: scripted({ ...SCRIPTS, ...scripts }),
    ...more,
  });

export function hook(repo, path, script) {
  writeFiles(repo, { [path]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(repo, path), 0o755);
}

/** A pre-commit hook that waits the first time that it runs, and then ends with `last`. */
export function slowHook(repo, last = "") {
  const [started, go] = ["started", "go"].map((name) => join(scratchFolder(), name));
  const wait = `touch '${started}'; until test -e '${go}'; do sleep 0.02; done`;
  hook(repo, ".git/hooks/pre-commit", `test -e '${started}' || { ${wait}; }\n${last}`);
  return { started: () => expect.poll(() => existsSync(started)).toBe(true), go: () => writeFileSync(go, "") };
}
