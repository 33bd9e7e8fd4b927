import { readdirSync, readFileSync } from "node:fs";
import { onTestFinished, vi } from "vitest";
import { openWorktree } from "./device";

export const SANDBOX = { "superagent.sandbox.mode": "on" };

export const openSandbox = (files, repo, settings) => openWorktree(files, repo, { ...SANDBOX, ...settings });

export function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** The ids of the live processes whose `part`, such as cmdline or environ, holds `text`. A sandbox hides its own ids. */
export function processesWith(part, text) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/${part}`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}
