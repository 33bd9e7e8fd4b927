import * as z from "zod";
import type { ExecutorPaths } from "../executor/executor";
import type { SandboxHome } from "./ecosystems/ecosystem";
import type { SandboxFileRules } from "./file-policy";
import type { RegistryLogin } from "./logins";

// Three processes make a sandbox. The host starts a keeper, which holds the library's proxy and starts the agent
// inside. The host speaks to the keeper on Node's IPC channel, and to the agent in JSON-RPC on standard input and output.

export type SupervisorMessage =
  | {
      kind: "start";
      rules: SandboxFileRules;
      temporary: string;
      logins: RegistryLogin[];
      trusted: string[];
      online: boolean;
    }
  | { kind: "verdict"; id: number; allowed: boolean };

export const ConnectionRequest = z.object({ id: z.number(), host: z.string(), port: z.number() });
export type ConnectionRequest = z.infer<typeof ConnectionRequest>;

/** The variables that the keeper and its library have set inside. The agent tells them before any command has run. */
export const SupervisorVariables = z.object({
  HTTP_PROXY: z.url(),
  JAVA_TOOL_OPTIONS: z.string().default(""),
  /** The certificate that vouches for the registries with a login. */
  SUPERAGENT_AUTHORITY: z.string().default(""),
});
export type SupervisorVariables = z.infer<typeof SupervisorVariables>;

/** The request after which the agent takes commands. */
export interface SandboxSetup extends SandboxHome {
  place: ExecutorPaths;
  home: string;
  /** Scripts that go first on the PATH, by their names. */
  scripts: Record<string, string>;
  /** The copies of git's config files, by the paths at which the sandbox hides the real ones. */
  gitConfigs: Record<string, string>;
  isPartialClone: boolean;
}

/** Bytes to or from a server in base64, or null at their end. */
export const ServerChunk = z.object({ id: z.number(), bytes: z.string().nullable() });
export type ServerChunk = z.infer<typeof ServerChunk>;
