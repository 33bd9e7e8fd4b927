import type { Completion } from "../../domain/sessions/model";
import { type Model, ModelError, type ModelRequest } from "../../ports/model";

/** Counts the provider's failures since its last success. A wrong key or a long request is no failure of its. */
export class ModelFailureCounter {
  count = 0;
  lastMessage = "";

  /** `onNote` hears of each failure, and of the first success after one. */
  constructor(private readonly onNote?: (failure: string | undefined) => void) {}

  /** With undefined, of a success. */
  record(failure: string | undefined): void {
    if (failure !== undefined || this.count > 0) this.onNote?.(failure);
    this.count = failure === undefined ? 0 : this.count + 1;
    this.lastMessage = failure ?? this.lastMessage;
  }

  wrap(model: Model): Model {
    return {
      findSetupProblem: () => model.findSetupProblem(),
      complete: (request, signal) => this.complete(model, request, signal),
    };
  }

  private async complete(model: Model, request: ModelRequest, signal: AbortSignal): Promise<Completion> {
    try {
      const completion = await model.complete(request, signal);
      this.record(undefined);
      return completion;
    } catch (error) {
      if (error instanceof ModelError && error.kind !== "setup" && error.kind !== "overflow")
        this.record(error.message);
      throw error;
    }
  }
}
