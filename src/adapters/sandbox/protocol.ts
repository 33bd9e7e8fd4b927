// A sandbox is three processes. The runtime starts a supervisor, which runs the sandbox library's proxy and starts the
// executor server inside the sandbox. The runtime speaks to the supervisor over Node's IPC channel, and to the executor
// server in JSON-RPC over standard input and output.
import * as z from "zod";
import type { ExecutorPaths } from "../executor/executor";
import type { SandboxHome } from "./ecosystems/ecosystem";
import type { SandboxFileRules } from "./file-policy";
import type { RegistryLogin } from "./logins";

/** The runtime's first message to the supervisor. */
export interface SupervisorStart {
  kind: "start";
  fileRules: SandboxFileRules;
  temporary: string;
  logins: RegistryLogin[];
  trustedCertificates: string[];
  isOnline: boolean;
}

/** The supervisor asks whether a command may connect to a host. The runtime's verdict has the same id. */
export const ConnectionRequest = z.object({ id: z.number(), host: z.string(), port: z.number() });
export type ConnectionRequest = z.infer<typeof ConnectionRequest>;

export type SupervisorMessage = SupervisorStart | { kind: "verdict"; id: number; isAllowed: boolean };

/** The variables that the supervisor has set inside the sandbox. The runtime reads them before any command has run. */
export const SupervisorVariables = z.object({
  HTTP_PROXY: z.url(),
  JAVA_TOOL_OPTIONS: z.string().default(""),
  /** The certificate of the login proxy's authority, in PEM. */
  SUPERAGENT_AUTHORITY: z.string().default(""),
});
export type SupervisorVariables = z.infer<typeof SupervisorVariables>;

/** The request that prepares the sandbox. The executor server takes commands only after it. */
export interface SandboxSetup extends SandboxHome {
  paths: ExecutorPaths & { home: string; temporary: string };
  /** The copies of git's config files, by the paths at which the sandbox hides the real files. */
  gitConfigs: Record<string, string>;
  isPartialClone: boolean;
}

/** Bytes to or from a server in the sandbox, such as a language server: base64, or null at the stream's end. */
export const ServerChunk = z.object({ id: z.number(), bytes: z.string().nullable() });
export type ServerChunk = z.infer<typeof ServerChunk>;
