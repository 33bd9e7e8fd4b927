import { exec } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { plainEnvironment } from "./cli";
import { HELLO, startModel } from "./endpoint";
import { makeRepository, readText, scratchFolder } from "./repository";

export const onWindows = process.platform === "win32";

/** Packages come from npm's cache, which installing this checkout has filled. */
export const shell = (command, cwd, env = {}) =>
  promisify(exec)(command, {
    cwd,
    env: { ...plainEnvironment(), npm_config_offline: "true", npm_config_audit: "false", ...env },
  });

export async function runMainJob(command, cwd) {
  const { url } = await startModel();
  const env = { SUPERAGENT_BASE_URL: url, SUPERAGENT_HOME: scratchFolder() };
  const { stdout } = await shell(`${command} "${HELLO}" --repo "${makeRepository()}" --json`, cwd, env);
  const { status, worktree } = JSON.parse(stdout);
  return [status, readText(worktree, "hello.txt")];
}

export async function runInstalled(source) {
  const prefix = scratchFolder();
  await shell(`npm install --global --install-links --prefix "${prefix}" "${source}"`, prefix);
  expect(readdirSync(prefix, { recursive: true }).filter((path) => /temporalio|cluster\.js$/.test(path))).toEqual([]);
  return runMainJob(`"${join(prefix, onWindows ? "" : "bin", "superagent")}" run`, prefix);
}
