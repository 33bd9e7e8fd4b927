import type { Clock } from "../../domain/clock";
import type { Toolbox } from "../../domain/device";
import type { ProjectCommands, Verify } from "../../domain/verification";
import type { LanguageClient } from "./language/client";

export interface DeviceSettings extends ProjectCommands {
  sandbox: { mode: "on" | "ask" | "off"; hosts: string[]; readable: string[] };
  /** Patterns, as in .gitignore, for the ignored files to copy into a new worktree. */
  include: string[];
  /** For each host, the headers that `fetch` adds. */
  credentials: Record<string, Record<string, string>>;
  languageServers: Record<string, { command: string[]; extensions: string[] }>;
}

export interface DeviceParts {
  settings: () => DeviceSettings;
  /** The folder of our own helper programs. */
  programs: string;
  languageClient: LanguageClient;
  toolbox: Toolbox;
  clock: Clock;
  verify: Verify;
}
