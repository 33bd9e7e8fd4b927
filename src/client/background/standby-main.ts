// The program standby.js. It waits beside an open window, so it loads the runtime only once that window has gone.
import { constants, existsSync, rmSync } from "node:fs";
import { cp, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { replaceFileAtomically } from "../../adapters/disk/durable";
import { getBackgroundFile, waitForBackgroundLock } from "../../host/background-lock";
import type { BackgroundProgram, Handover } from "./handover";

async function standBy(): Promise<void> {
  // Each line replaces the one before. What follows the last line break is empty, or was cut short by a crash.
  const handover = JSON.parse((await text(process.stdin)).split("\n").at(-2) ?? "null") as Handover | null;
  if (!handover) return;
  const since = Date.now();
  const { paths, env, graceMs } = handover;
  const lock = await waitForBackgroundLock(paths.store);
  if (!lock) return;
  const copy = join(paths.store, "background");
  const file = getBackgroundFile(paths.store);
  process.on("exit", () => {
    for (const path of [copy, file]) rmSync(path, { recursive: true, force: true });
    void lock.close();
  });
  await replaceFileAtomically(file, JSON.stringify({ pid: process.pid, repo: paths.checkout.root }));
  const programs = await copyPrograms(paths.programs, copy).catch(() => paths.programs);
  await setTimeout(Math.max(0, since + graceMs - Date.now()));
  if (!existsSync(file)) return;
  Object.assign(process.env, env);
  const bundle = join(programs, "background.js");
  const { hostInBackground } = createRequire(bundle)(bundle) as BackgroundProgram;
  await hostInBackground({ ...handover, paths: { ...paths, programs } }, since);
  process.exit();
}

/** VS Code deletes the extension's folder after an update, and the runtime loads parts of it only when it needs them. */
async function copyPrograms(from: string, to: string): Promise<string> {
  await rm(to, { recursive: true, force: true });
  await cp(from, to, { recursive: true, mode: constants.COPYFILE_FICLONE });
  // Without this, a package.json in a folder above could make Node read the bundles as ES modules.
  await writeFile(join(to, "package.json"), '{ "type": "commonjs" }');
  return to;
}

void standBy();
