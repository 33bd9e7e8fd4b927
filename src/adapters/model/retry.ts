import { describeOutages } from "../../domain/outage";
import type { Completion } from "../../domain/sessions/model";
import type { Alert } from "../../lib/loops";
import type { Clock } from "../../ports/clock";
import { type Model, ModelError } from "../../ports/model";
import { createQueuedModel } from "./availability/queued-model";

const MAX_WAIT_MINUTES = 1;

/** For a command that has no ticket to keep. Its calls all fail once one of them has waited a minute for an outage. */
export function withModelRetries(getModel: () => Model, clock: Clock, alert: Alert): Model {
  const gaveUp = new AbortController();
  let notice: string | undefined;
  const model = createQueuedModel({
    clock,
    getModel,
    signal: gaveUp.signal,
    configuration: () => ({ providerOf: () => "the model's provider", fallback: undefined }),
    windowTokens: () => Promise.resolve(Infinity),
    onStatus({ outages }): void {
      const [latest] = describeOutages(outages);
      if (latest !== notice) alert((notice = latest));
      const long = outages.find(({ waitMinutes }) => waitMinutes >= MAX_WAIT_MINUTES);
      if (long) gaveUp.abort(new ModelError("transient", `${long.reason} Try again later.`));
    },
  });
  return {
    findSetupProblem: () => model.findSetupProblem(),
    complete: (request, signal): Promise<Completion> =>
      model.complete(request, AbortSignal.any([signal, gaveUp.signal])),
  };
}
