import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { GREETING } from "../support/endpoint";
import { onWindows, runInstalled, runMainJob, shell } from "../support/install";
import { freshClone, git, makeRepository, scratchFolder, writeFiles } from "../support/repository";

test("npm start runs a request, and so does what npm pack makes", async () => {
  const clone = freshClone({ installed: true });
  expect(await runMainJob("npm start --silent --", clone)).toEqual(["done", GREETING]);
  expect(git(clone, "status", "--porcelain")).toBe("");
  const tarball = (await shell("npm pack --silent", clone)).stdout.trim();
  expect(await runInstalled(join(clone, tarball))).toEqual(["done", GREETING]);
});

test.skipIf(onWindows)("npm start gives the tour in the terminal, or opens VS Code if it finds that", async () => {
  const folder = makeRepository();
  const bin = join(scratchFolder(), "bin");
  mkdirSync(bin);
  for (const name of ["node", "npm", "git", "sh", "bash", "flock", "sleep", "cat", "ps"]) {
    const found = which.sync(name, { nothrow: true });
    if (found) symlinkSync(found, join(bin, name));
  }
  // The test above covers the build, which is all that `npm start` does before this.
  const start = (env) =>
    shell("node .config/start.mjs", ".", { INIT_CWD: folder, SUPERAGENT_HOME: scratchFolder(), ...env });
  const { stdout, stderr } = await start({ PATH: bin });
  expect(stderr).toContain("The model's replies are recorded");
  expect(stdout).toMatch(/done[^]*done/);

  // Desktop VS Code cannot run here, so this records how it would be started.
  const editor = scratchFolder();
  writeFiles(editor, { code: `#!/bin/sh\nprintf '%s\\n' "$SUPERAGENT_TOUR" "$@" > "${editor}/started"` });
  await shell("chmod +x code", editor);
  await start({ PATH: editor + delimiter + bin, DISPLAY: ":0" });
  expect(readFileSync(join(editor, "started"), "utf8").trim().split("\n")).toEqual([
    "1",
    "--new-window",
    `--extensionDevelopmentPath=${process.cwd()}`,
    folder,
  ]);
});
