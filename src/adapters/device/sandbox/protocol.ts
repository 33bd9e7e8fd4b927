import * as z from "zod";
import type { BenchPlace } from "../bench";
import type { FileRules } from "./policy";

// Three processes make a sandbox. The host starts a keeper, which holds the library's proxy and starts the agent
// inside. The host speaks to the keeper on Node's IPC channel, and to the agent in JSON-RPC on standard input and output.

export type ToKeeper =
  { kind: "start"; rules: FileRules; temporary: string } | { kind: "verdict"; id: number; allowed: boolean };

export const FromKeeper = z.object({ id: z.number(), host: z.string(), port: z.number() });
export type FromKeeper = z.infer<typeof FromKeeper>;

/** The variables that the library has set inside. The agent tells them before any command has run. */
export const Given = z.object({ HTTP_PROXY: z.url(), JAVA_TOOL_OPTIONS: z.string().default("") });
export type Given = z.infer<typeof Given>;

export interface Furnishing {
  env: Record<string, string>;
  /** The content of each file, by its path in the sandbox's home. */
  files: Record<string, string>;
  /** The folder that each link leads to, by its path in the sandbox's home. */
  links: Record<string, string>;
  /** Links to files, which the tool that opens them creates. */
  fileLinks: Record<string, string>;
}

/** The request after which the agent takes commands. */
export interface Opening extends Furnishing {
  place: BenchPlace;
  home: string;
}

/** Bytes to or from a server in base64, or null at their end. */
export const Piece = z.object({ id: z.number(), bytes: z.string().nullable() });
export type Piece = z.infer<typeof Piece>;
