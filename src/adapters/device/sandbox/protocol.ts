import * as z from "zod";
import type { BenchPlace } from "../bench";
import type { FileRules } from "./policy";

// Three processes make a sandbox. The host starts a keeper, which holds the library's proxy and starts the agent
// inside. The host speaks to the keeper on Node's IPC channel, and to the agent in JSON-RPC on standard input and output.

export type ToKeeper =
  { kind: "start"; rules: FileRules; temporary: string } | { kind: "verdict"; id: number; allowed: boolean };

export const FromKeeper = z.object({ id: z.number(), host: z.string(), port: z.number() });
export type FromKeeper = z.infer<typeof FromKeeper>;

/** The first request to the agent. */
export interface Opening {
  place: BenchPlace;
  env: Record<string, string>;
  files: Record<string, string>;
}

/** Bytes to or from a server in base64, or null at their end. */
export const Piece = z.object({ id: z.number(), bytes: z.string().nullable() });
export type Piece = z.infer<typeof Piece>;
