import type { Completion, ToolCall } from "../../domain/sessions/model";
import type { ModelRequest } from "../../ports/model";
import type { FailedModelCall } from "./errors";

/** One attempt at a call. An assistant's message has a `replay` only if this address, format and model wrote it. */
export interface WireCall extends ModelRequest {
  model: string;
  baseUrl: string;
  apiKey: string | undefined;
  /** The SDK must use this, since it watches for silence. It sends the given headers in place of the SDK's own. */
  fetchWith: (headers: Record<string, string>) => typeof fetch;
  /** Takes each piece of text, reasoning or a call as it comes, with any usage so far, in case the reply breaks off. */
  onOutput: (piece: string, usage?: WireUsage) => void;
  signal: AbortSignal;
}

export interface WireUsage {
  /** Input tokens include those that were read from the cache and those that were written to it. */
  inputTokens: number;
  cachedTokens: number;
  cacheWriteTokens?: number;
  /** Output tokens include reasoning. */
  outputTokens: number;
  /** The cost is set only if the provider reports it. */
  costUsd?: number;
}

export interface WireReply extends Pick<Completion, "text" | "reasoning"> {
  /** An id may be empty or repeated, and is then replaced. */
  calls: ToolCall[];
  /** Whatever the provider wants back with this reply in later requests, such as signatures, as JSON. */
  replay?: string;
  /** `aborted` means that the provider gave up. The ending is undefined if the stream stopped before it said one. */
  ending: "complete" | "cutOff" | "filtered" | "aborted" | undefined;
  usage: WireUsage;
}

/** Translates between Superagent's requests and one provider's API. Timeouts, retries and prices are added around it. */
export interface WireFormat {
  name: "chat" | "responses" | "anthropic" | "gemini";
  send(call: WireCall): Promise<WireReply>;
  /** Reads an error that `send` has thrown. */
  inspectError(error: unknown): Omit<FailedModelCall, "error" | "model">;
}
