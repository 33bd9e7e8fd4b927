import type { MachineLimits } from "../domain/machine";
import type { ProjectCommands } from "../domain/verification/request";

export interface DeviceSettings extends ProjectCommands {
  sandbox: { mode: "on" | "ask" | "off"; hosts: string[]; readable: string[] };
  /** Patterns, as in .gitignore, for the ignored files to copy into a new worktree. */
  include: string[];
  /** For each host, the headers that the `fetch` tool adds. */
  credentials: Record<string, Record<string, string>>;
  languageServers: Record<string, { command: string[]; extensions: string[] }>;
  /** The program of Chrome, Chromium or Edge. If it is empty, the usual places are searched. */
  browserPath: string;
  machine: MachineLimits;
}
