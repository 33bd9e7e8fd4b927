import type { McpCall } from "../domain/sessions/device-call";
import type { ToolSpec } from "../domain/sessions/model";

/** Offers the tools of MCP servers. */
export interface Toolbox {
  list(): Promise<{ tools: ToolSpec[]; warnings: string[] }>;
  /** Rejects if the tool fails. */
  call(call: McpCall, signal: AbortSignal): Promise<string>;
}
