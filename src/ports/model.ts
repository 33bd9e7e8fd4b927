import type { Completion, ModelMessage, ToolSpec } from "../domain/sessions/model";

export interface ModelRequest {
  role: "router" | "worker";
  /** This model is used instead of the one that the settings give the role. */
  model?: string;
  /** The ticket that waits for this call. It is not sent to the provider. */
  ticket?: string;
  messages: ModelMessage[];
  tools: ToolSpec[];
  /** The call is `rejected` once its model has been down for this long. By default it waits. */
  maxOutageMs?: number;
}

export interface Model {
  /** Returns why no call can succeed, if that is known without making a call. */
  findSetupProblem(): string | undefined;
  /** Returns the size of the named model's context window, if that is known. Wrappers do not pass this on. */
  findWindowTokens?(name: string): Promise<number | undefined>;
  /** Returns whether the named model takes pictures, if its server tells. Wrappers do not pass this on. */
  findSeesPictures?(name: string): Promise<boolean | undefined>;
  /** Rejects with a `ModelError`, or with the signal's reason. */
  complete(request: ModelRequest, signal: AbortSignal): Promise<Completion>;
}

export class ModelError extends Error {
  override readonly name = "ModelError";
  /** What the call cost before it failed. A reply that breaks off is still billed. */
  billed?: Pick<Completion, "model" | "spend">;

  constructor(
    /**
     * - `setup`: a person must fix the key, balance, address or model name.
     * - `offline`: the network is down. Retry for as long as it takes.
     * - `unreachable`: nothing listens at the address. If nothing ever has, retry a few times, then treat it as `setup`.
     * - `transient`: retry, unless the model answers other requests and keeps failing this one.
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
