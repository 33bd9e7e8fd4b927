import { exec } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import which from "which";
import { expect, test } from "vitest";
import { plainEnvironment } from "../support/cli";
import { GREETING, HELLO, startModel } from "../support/endpoint";
import { freshClone, git, makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";

const onWindows = process.platform === "win32";

/** Packages come from npm's cache, which installing this checkout has filled. */
const shell = (command, cwd, env = {}) =>
  promisify(exec)(command, {
    cwd,
    env: { ...plainEnvironment(), npm_config_offline: "true", npm_config_audit: "false", ...env },
  });

async function runMainJob(command, cwd) {
  const { url } = await startModel();
  const env = { SUPERAGENT_BASE_URL: url, SUPERAGENT_HOME: scratchFolder() };
  const { stdout } = await shell(`${command} "${HELLO}" --repo "${makeRepository()}" --json`, cwd, env);
  const { status, worktree } = JSON.parse(stdout);
  return [status, readText(worktree, "hello.txt")];
}

async function runInstalled(source) {
  const prefix = scratchFolder();
  await shell(`npm install --global --install-links --prefix "${prefix}" "${source}"`, prefix);
  expect(readdirSync(prefix, { recursive: true }).filter((path) => /temporalio|cluster\.js$/.test(path))).toEqual([]);
  return runMainJob(`"${join(prefix, onWindows ? "" : "bin", "superagent")}" run`, prefix);
}

test("the command line, installed from a git URL, runs the main job", async () => {
  expect(await runInstalled(`git+${pathToFileURL(freshClone())}`)).toEqual(["done", GREETING]);
});

// The test above has shown that a clone installs what it needs.
test("npm start runs a request, and so does what npm pack makes", async () => {
  const clone = freshClone({ installed: true });
  expect(await runMainJob("npm start --silent --", clone)).toEqual(["done", GREETING]);
  expect(git(clone, "status", "--porcelain")).toBe("");
  const tarball = (await shell("npm pack --silent", clone)).stdout.trim();
  expect(await runInstalled(join(clone, tarball))).toEqual(["done", GREETING]);
});

test.skipIf(onWindows)("npm start gives the tour in the terminal, or opens VS Code if it finds that", async () => {
  const clone = freshClone({ installed: true });
  const bin = join(scratchFolder(), "bin");
  mkdirSync(bin);
  for (const name of ["node", "npm", "git", "sh", "bash", "flock", "sleep", "cat", "ps"]) {
    const found = which.sync(name, { nothrow: true });
    if (found) symlinkSync(found, join(bin, name));
  }
  const { stdout, stderr } = await shell("npm start", clone, { PATH: bin });
  expect(stderr).toContain("The model's replies are recorded");
  expect(stdout).toMatch(/done[^]*done/);

  // Desktop VS Code cannot run here, so this records how it would be started.
  const editor = scratchFolder();
  writeFiles(editor, { code: `#!/bin/sh\nprintf '%s\\n' "$SUPERAGENT_TOUR" "$@" > "${editor}/started"` });
  await shell("chmod +x code", editor);
  await shell("npm start", clone, { PATH: editor + delimiter + bin, DISPLAY: ":0" });
  expect(readFileSync(join(editor, "started"), "utf8").trim().split("\n")).toEqual([
    "1",
    "--new-window",
    `--extensionDevelopmentPath=${clone}`,
    clone,
  ]);
});
