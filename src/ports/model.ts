import type { Completion, ModelMessage, ToolSpec } from "../domain/sessions/model";

export interface ModelRequest {
  role: "router" | "worker";
  /** In place of the role's. */
  model?: string;
  messages: ModelMessage[];
  tools: ToolSpec[];
}

export interface Model {
  /** Why no call can succeed, if that is known without making one. */
  findSetupProblem(): string | undefined;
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
