import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { startModel } from "./endpoint";
import { makeRepository, scratchFolder } from "./repository";

export const CLI = resolve("dist/cli.js");

/** Returns this process's environment without the SUPERAGENT_ variables and API keys of the person who runs the tests. */
export const plainEnvironment = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^SUPERAGENT_|_API_KEY$/.test(name)));

/** Runs the built command line, with a new process for each command. */
export function commandLine({
  repo = makeRepository(),
  home = scratchFolder(),
  env = {},
  program = [process.execPath, CLI],
} = {}) {
  const start = (args, options = {}) => {
    const [file, ...leading] = options.program ?? program;
    const child = spawn(file, [...leading, ...args], {
      cwd: repo,
      env: { ...plainEnvironment(), SUPERAGENT_HOME: home, SUPERAGENT_SANDBOX: "off", ...env, ...options.env },
    });
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
    child.stdin.on("error", () => {}).end(options.input);
    const ended = once(child, "close").then(([code]) => ({ code, ...seen }));
    const kill = (signal = "SIGKILL") => (child.kill(signal), ended);
    onTestFinished(() => kill());
    return { pid: child.pid, seen, ended, kill };
  };
  const run = (args, options) => start(args, options).ended;
  return {
    repo,
    home,
    start,
    run,
    store: () => join(home, readdirSync(home).filter((name) => name !== "turns")[0]),
    async json(...args) {
      const { code, stdout, stderr } = await run([...args, "--json"]);
      if (code !== 0) throw new Error(`superagent ${args[0]} exited with ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
    async serve() {
      const server = start(["serve", "--json"]);
      await expect.poll(() => server.seen.stdout + server.seen.stderr).toContain("ready");
      return { ...server, ready: JSON.parse(server.seen.stdout) };
    },
  };
}

export async function commandLineWithModel(script = {}, options = {}) {
  const { url, requests } = await startModel(script);
  return { requests, ...commandLine({ ...options, env: { SUPERAGENT_BASE_URL: url, ...options.env } }) };
}
