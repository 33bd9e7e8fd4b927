import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { landQueuedBatches, queueLandings } from "../../../src/client/merge-queue";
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

/** Says yes to each ticket's result as it is in `tickets`. */
export function enqueue(app, tickets) {
  const shown = tickets.map(({ id, evidence }) => ({ ticket: id, commit: evidence.commit }));
  return queueLandings(app.connection(), shown, { immediately: true });
}

export const queueEntries = async (app) => (await app.call("mergeQueue")).entries;

/** Lands the queue's batches in this process, as a window does, until `stop` is called. */
export function startLanding(app) {
  const stopped = new AbortController();
  const report = ({ kind, text }) => (kind === "note" ? app.notes.push(text) : app.waits++);
  const loop = landQueuedBatches(
    app.connection(),
    { report, onProblem: (text) => app.notes.push(text) },
    stopped.signal,
  );
  const stop = () => (stopped.abort(), loop);
  onTestFinished(stop);
  const finish = async () => {
    await expect.poll(() => queueEntries(app)).toEqual([]);
    await stop();
  };
  return { stop, finish };
}

export function hook(repo, path, script) {
  writeFiles(repo, { [path]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(repo, path), 0o755);
}

/** A hook that waits the first time that it runs while `when` holds, and then ends with `last`. */
export function slowHook(repo, last = "", { name = "pre-commit", when = "true" } = {}) {
  const [started, go] = ["started", "go"].map((name) => join(scratchFolder(), name));
  const wait = `touch '${started}'; until test -e '${go}'; do sleep 0.02; done`;
  hook(repo, `.git/hooks/${name}`, `${when} || exit 0\ntest -e '${started}' || { ${wait}; }\n${last}`);
  return { started: () => expect.poll(() => existsSync(started)).toBe(true), go: () => writeFileSync(go, "") };
}
