import { type Completion, type Model, ModelError, type ModelRequest } from "../../domain/model";

/** Counts the provider's failures since its last success. A wrong key or a long request is no failure of its. */
export class Failures {
  count = 0;
  last = "";

  of(model: Model): Model {
    return { problem: () => model.problem(), complete: (request, signal) => this.complete(model, request, signal) };
  }

  private async complete(model: Model, request: ModelRequest, signal: AbortSignal): Promise<Completion> {
    try {
      const completion = await model.complete(request, signal);
      this.count = 0;
      return completion;
    } catch (error) {
      if (error instanceof ModelError && error.kind !== "setup" && error.kind !== "overflow") {
        this.count++;
        this.last = error.message;
      }
      throw error;
    }
  }
}
