import type { Clock } from "../../../ports/clock";
import type { ModelError, ModelRequest } from "../../../ports/model";
import { ConcurrencyLimit } from "./concurrency-limit";
import { ModelHealth } from "./model-health";

/** The permission to make one call. Its holder records the outcome, if that says anything of the provider, and ends it. */
export interface Turn {
  request: ModelRequest;
  health: ModelHealth;
  recordSuccess(): void;
  recordFailure(error: ModelError): void;
  end(): void;
}

/** What all calls to one provider share: its limit, and the health of each of its models. */
export class ProviderState {
  private readonly limit = new ConcurrencyLimit();
  private readonly models = new Map<string, ModelHealth>();

  constructor(
    readonly name: string,
    private readonly clock: Clock,
  ) {}

  healthOf({ role, model = role }: Pick<ModelRequest, "role" | "model">): ModelHealth {
    const health = this.models.get(model) ?? new ModelHealth(this.clock);
    this.models.set(model, health);
    return health;
  }

  /** Returns undefined if the request has to wait. While its model is down, the call is the only probe. */
  tryStart(request: ModelRequest): Turn | undefined {
    const { limit, models, clock } = this;
    const health = this.healthOf(request);
    if (!limit.hasRoom || !health.acceptsCall) return undefined;
    const isProbe = health.downtime !== undefined;
    if (isProbe) health.isProbing = true;
    limit.start();
    return {
      request,
      health,
      recordSuccess(): void {
        health.recordSuccess();
        limit.raise(clock.awakeMs());
        // The provider's other models have probably come back too.
        if (isProbe) for (const other of models.values()) other.skipBackoff();
      },
      recordFailure(error): void {
        health.recordFailure(error, isProbe);
        if (!isProbe) limit.lower(clock.awakeMs());
      },
      end(): void {
        if (isProbe) health.isProbing = false;
        limit.end();
      },
    };
  }
}
