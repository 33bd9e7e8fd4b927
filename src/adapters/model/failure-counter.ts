import type { Completion } from "../../domain/sessions/model";
import { type Model, ModelError } from "../../ports/model";

/** Counts a provider's failures since its last success. A wrong key or too long a request does not count. */
export class ModelFailureCounter {
  count = 0;
  lastMessage = "";

  /** `onChange` is called for each failure, and for the first success after a failure. */
  constructor(private readonly onChange?: (failure: string | undefined) => void) {}

  /** Records the message of a failure, or undefined for a success. */
  record(failure: string | undefined): void {
    if (failure !== undefined || this.count > 0) this.onChange?.(failure);
    this.count = failure === undefined ? 0 : this.count + 1;
    this.lastMessage = failure ?? this.lastMessage;
  }

  wrap(model: Model): Model {
    return {
      findSetupProblem: () => model.findSetupProblem(),
      complete: async (request, signal): Promise<Completion> => {
        try {
          const completion = await model.complete(request, signal);
          this.record(undefined);
          return completion;
        } catch (error) {
          if (error instanceof ModelError && !["setup", "overflow"].includes(error.kind)) this.record(error.message);
          throw error;
        }
      },
    };
  }
}
