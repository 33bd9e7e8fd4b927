import type { Completion } from "../../../domain/sessions/model";
import { addSpend, NO_SPEND } from "../../../domain/sessions/spend";
import { estimateTokens } from "../../../lib/tokens";
import { type Model, ModelError, type ModelRequest } from "../../../ports/model";
import { CallQueue, type CallQueueDeps, type QueuedCall } from "./call-queue";
import type { ModelHealth } from "./model-health";
import type { Turn } from "./provider-state";
import { RequestFailures } from "./request-failures";

const RETRIED_KINDS: ModelError["kind"][] = ["transient", "offline", "unreachable"];
const TEST_REQUEST: Pick<ModelRequest, "messages" | "tools"> = {
  messages: [
    { role: "system", text: "This is a test of the connection." },
    { role: "user", text: "Reply with OK." },
  ],
  tools: [],
};

interface QueuedModelDeps extends CallQueueDeps {
  /** This runs at each attempt, so a call that is failing picks up corrected settings. */
  getModel: () => Model;
  windowTokens: (model?: string) => Promise<number>;
}

/** Returns a model whose calls wait out their provider's outages and limits together, for as long as those last. */
export function createQueuedModel(deps: QueuedModelDeps): Model {
  const queue = new CallQueue(deps);
  return {
    findSetupProblem: () => deps.getModel().findSetupProblem(),
    complete: (request, signal) => new RetriedCall(deps, queue, request, signal).complete(),
  };
}

class RetriedCall {
  private readonly call: QueuedCall;
  private readonly failuresByModel = new Map<ModelHealth, RequestFailures>();
  /** What broken replies and test requests have cost. */
  private billed: ModelError["billed"];

  constructor(
    private readonly deps: QueuedModelDeps,
    private readonly queue: CallQueue,
    request: ModelRequest,
    private readonly signal: AbortSignal,
  ) {
    this.call = queue.add(request);
  }

  async complete(): Promise<Completion> {
    const { deps, queue, call, signal } = this;
    try {
      for (;;) {
        const outcome = await this.takeTurn(await queue.waitForTurn(call, signal));
        if (!("delayMs" in outcome))
          return { ...outcome, spend: addSpend(outcome.spend, this.billed?.spend ?? NO_SPEND) };
        if (outcome.delayMs === 0) continue;
        queue.dispatch();
        await deps.clock.sleep(outcome.delayMs, signal);
      }
    } catch (error) {
      if (error instanceof ModelError) error.billed = this.billed;
      throw error;
    } finally {
      queue.remove(call);
    }
  }

  /** Nothing that goes wrong with the fallback ends a call, because the call's own model may yet take it. */
  private async takeTurn(turn: Turn): Promise<Completion | { delayMs: number }> {
    const isFallback = turn.request !== this.call.request;
    try {
      if (isFallback) await this.requireFitInWindow(turn.request);
      return await this.attempt(turn);
    } catch (error) {
      if (!isFallback || !(error instanceof ModelError)) throw error;
      this.queue.refuseFallback(this.call, error.message);
      return { delayMs: 0 };
    } finally {
      turn.end();
    }
  }

  private async attempt(turn: Turn): Promise<Completion | { delayMs: number }> {
    const { request, health } = turn;
    const failures = this.failuresByModel.get(health) ?? new RequestFailures(health);
    this.failuresByModel.set(health, failures);
    const isTest = failures.needsTest;
    try {
      const completion = await this.deps.getModel().complete({ ...request, ...(isTest && TEST_REQUEST) }, this.signal);
      turn.recordSuccess();
      if (!isTest) return completion;
      this.addCost(completion);
      return { delayMs: 0 };
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error.billed) this.addCost(error.billed);
      // A model that refuses the test request is up all the same.
      if (isTest && error.kind === "rejected") {
        turn.recordSuccess();
        return { delayMs: 0 };
      }
      if (!RETRIED_KINDS.includes(error.kind)) throw error;
      const delayMs = isTest ? undefined : failures.record(error);
      if (delayMs === undefined) turn.recordFailure(error);
      return { delayMs: delayMs ?? 0 };
    }
  }

  /** Some servers cut a request that is too long, and report no error. */
  private async requireFitInWindow({ model, messages, tools }: ModelRequest): Promise<void> {
    const tokens = estimateTokens([messages.map((message) => ({ ...message, replay: undefined })), tools]);
    if (tokens > (await this.deps.windowTokens(model)))
      throw new ModelError("overflow", "A session is too long for its context window.");
  }

  /** The tokens are not added, because a Worker measures its context by those of the last reply. */
  private addCost({ model, spend }: Pick<Completion, "model" | "spend">): void {
    const { costUsd, estimatedUsd, editorCalls } = spend;
    const cost = { ...NO_SPEND, costUsd, estimatedUsd, editorCalls };
    this.billed = { model, spend: addSpend(this.billed?.spend ?? NO_SPEND, cost) };
  }
}
