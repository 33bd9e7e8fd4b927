import type { RequestListener } from "node:http";
import type { BilledCall } from "../../domain/sessions/entry";

/** Agents know the runtime's tools under the name of this MCP server. */
export const MCP_SERVER_NAME = "superagent";

/** Says how to run one outside agent for one ticket. */
export interface AgentProgram {
  /** The program speaks the Agent Client Protocol on its standard input and output. */
  command: string[];
  /** How a message reaches it during a turn: as another `prompt`, by `_session/steering`, or only after the turn. */
  followUp: "prompt" | "steer" | "afterTurn";
  /** The session mode in which it works unattended. */
  mode?: string;
  /** It does not start until the machine has this much memory to spare. */
  memoryBytes: number;
  /** `url` is where the agent reaches `proxy`. The paths of `files` start at `home`, which is the ticket's own. */
  configure?(place: { url: string; home: string }): { env: Record<string, string>; files: Record<string, string> };
  /** Serves the agent's model calls. `close` ends the calls in flight, and resolves once they are metered. */
  proxy?: { handle: RequestListener; close(): Promise<void> };
}

export interface AgentContext {
  /** A made-up key for this start of the program, which is worth nothing outside it. */
  key: string;
  /** The ticket or its specialist names this model. */
  model: string | undefined;
  meter: {
    /** Returns false if a budget is used up, and then also makes the ticket wait. */
    mayCall(): Promise<boolean>;
    record(call: BilledCall): Promise<void>;
  };
  /** Ends the agent, and fails its ticket. */
  fail(reason: string): void;
}

/** Rejects with a `UserError` if there is no such agent, or if it cannot run. */
export type FindAgent = (name: string, context: AgentContext) => Promise<AgentProgram>;
