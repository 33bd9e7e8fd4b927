import * as z from "zod";
import type { BenchPlace } from "../bench";
import type { Furnishing } from "./ecosystems/ecosystem";
import type { Login } from "./logins";
import type { FileRules } from "./policy";

// Three processes make a sandbox. The host starts a keeper, which holds the library's proxy and starts the agent
// inside. The host speaks to the keeper on Node's IPC channel, and to the agent in JSON-RPC on standard input and output.

export type ToKeeper =
  | { kind: "start"; rules: FileRules; temporary: string; logins: Login[]; trusted: string[]; online: boolean }
  | { kind: "verdict"; id: number; allowed: boolean };

export const FromKeeper = z.object({ id: z.number(), host: z.string(), port: z.number() });
export type FromKeeper = z.infer<typeof FromKeeper>;

/** The variables that the keeper and its library have set inside. The agent tells them before any command has run. */
export const Given = z.object({
  HTTP_PROXY: z.url(),
  JAVA_TOOL_OPTIONS: z.string().default(""),
  /** The certificate that vouches for the registries with a login. */
  SUPERAGENT_AUTHORITY: z.string().default(""),
});
export type Given = z.infer<typeof Given>;

/** The request after which the agent takes commands. */
export interface Opening extends Furnishing {
  place: BenchPlace;
  home: string;
  /** Scripts that go first on the PATH, by their names. */
  scripts: Record<string, string>;
  /** The copies of git's config files, by the paths at which the sandbox hides the real ones. */
  gitConfigs: Record<string, string>;
  isPartialClone: boolean;
}

/** Bytes to or from a server in base64, or null at their end. */
export const Piece = z.object({ id: z.number(), bytes: z.string().nullable() });
export type Piece = z.infer<typeof Piece>;
