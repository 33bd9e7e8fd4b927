import * as z from "zod";
import type { Attachment } from "./attachment";

export const Spend = z.object({
  calls: z.number(),
  /** Includes the cached ones. */
  inputTokens: z.number(),
  cachedTokens: z.number(),
  outputTokens: z.number(),
  /** Counts only models whose price is known. */
  costUsd: z.number(),
});
export type Spend = z.infer<typeof Spend>;

export const NO_SPEND: Spend = { calls: 0, inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 };

export function addSpend(a: Spend, b: Spend): Spend {
  return {
    calls: a.calls + b.calls,
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd + b.costUsd,
  };
}

/** `arguments` is the model's own text, which may not be JSON. */
export const ToolCall = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
export type ToolCall = z.infer<typeof ToolCall>;

export const Completion = z.object({
  model: z.string(),
  text: z.string(),
  /** Kept whole, with the name of the field that it came in, because some providers demand it back. */
  reasoning: z.object({ field: z.string(), text: z.string() }).optional(),
  calls: z.array(ToolCall),
  /** The output limit ended it. */
  cutOff: z.boolean(),
  spend: Spend,
});
export type Completion = z.infer<typeof Completion>;

/** A session holds only the attachment. Its bytes are added for each request. */
export type Picture = Attachment & { base64?: string };

export type ModelMessage =
  | { role: "system" | "user"; text: string; pictures?: Picture[] }
  | ({ role: "assistant" } & Pick<Completion, "model" | "text" | "reasoning" | "calls">)
  | { role: "tool"; call: string; text: string };

export const ToolSpec = z.object({
  name: z.string(),
  description: z.string(),
  parameters: z.record(z.string(), z.unknown()),
});
export type ToolSpec = z.infer<typeof ToolSpec>;

export interface ModelRequest {
  role: "router" | "worker";
  /** In place of the role's. */
  model?: string;
  messages: ModelMessage[];
  tools: ToolSpec[];
}

export interface Model {
  /** Why no call can succeed, if that is known without making one. */
  problem(): string | undefined;
  /** Rejects with a `ModelError`, or with the signal's reason. */
  complete(request: ModelRequest, signal: AbortSignal): Promise<Completion>;
}

export class ModelError extends Error {
  override readonly name = "ModelError";

  constructor(
    /**
     * - `setup`: a person must mend the key, balance, address or model name.
     * - `offline`: the network is gone; try again for as long as it takes.
     * - `unreachable`: nothing listens there; try a few times, then treat it as `setup`.
     * - `transient`: try a few times.
     * - `overflow`: the request is larger than the model's window.
     * - `rejected`: this request will never succeed.
     */
    readonly kind: "setup" | "offline" | "unreachable" | "transient" | "overflow" | "rejected",
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}
