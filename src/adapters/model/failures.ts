import { type Completion, type Model, ModelError, type ModelRequest } from "../../domain/model";

/** Counts the provider's failures since its last success. A wrong key or a long request is no failure of its. */
export class Failures {
  count = 0;
  last = "";

  /** `onNote` hears of each failure, and of the first success after one. */
  constructor(private readonly onNote?: (failure: string | undefined) => void) {}

  /** With undefined, of a success. */
  note(failure: string | undefined): void {
    if (failure !== undefined || this.count > 0) this.onNote?.(failure);
    this.count = failure === undefined ? 0 : this.count + 1;
    this.last = failure ?? this.last;
  }

  of(model: Model): Model {
    return { problem: () => model.problem(), complete: (request, signal) => this.complete(model, request, signal) };
  }

  private async complete(model: Model, request: ModelRequest, signal: AbortSignal): Promise<Completion> {
    try {
      const completion = await model.complete(request, signal);
      this.note(undefined);
      return completion;
    } catch (error) {
      if (error instanceof ModelError && error.kind !== "setup" && error.kind !== "overflow") this.note(error.message);
      throw error;
    }
  }
}
