import type { ModelStatus, Outage } from "../../../domain/outage";
import { WakeSignal } from "../../../lib/wake-signal";
import type { Clock } from "../../../ports/clock";
import { ModelError, type ModelRequest } from "../../../ports/model";
import type { ModelHealth } from "./model-health";
import { ProviderState, type Turn } from "./provider-state";

/** Waiting calls are looked at this often, which also lets them pick up changed settings. */
const TICK_MS = 1000;
/** A shorter outage is not worth a notice. */
const NOTICE_AFTER_MS = 5000;

export interface CallQueueDeps {
  clock: Clock;
  configuration: () => {
    providerOf: (request: Pick<ModelRequest, "role" | "model">) => string;
    fallback: { model: string; afterMs: number } | undefined;
  };
  onStatus: (status: ModelStatus) => void;
  signal: AbortSignal;
}

/** One request, through all of its attempts. */
export interface QueuedCall {
  request: ModelRequest;
  startMs: number;
  mayUseFallback: boolean;
}

/** Decides when each call may go, and whether to its own model or to the fallback. */
export class CallQueue {
  private readonly providers = new Map<string, ProviderState>();
  private readonly calls = new Set<QueuedCall>();
  /** A call that has failed joins at the end, so the calls take turns to probe. */
  private readonly waiting = new Map<QueuedCall, (turn: Turn | ModelError) => void>();
  /** Has an entry for each model whose fallback has taken over, so that the notice stays between two calls. */
  private readonly replaced = new Map<ModelHealth, Pick<ModelRequest, "role" | "model">>();
  private status: ModelStatus = { outages: [], hasWaitingCalls: false, waitingTickets: [] };
  private isTicking = false;

  constructor(private readonly deps: CallQueueDeps) {}

  add(request: ModelRequest): QueuedCall {
    const call = { request, startMs: this.deps.clock.awakeMs(), mayUseFallback: true };
    this.calls.add(call);
    return call;
  }

  remove(call: QueuedCall): void {
    this.calls.delete(call);
    this.waiting.delete(call);
    this.dispatch();
  }

  /** Rejects with the signal's reason, or if the request allows no longer outage. */
  async waitForTurn(call: QueuedCall, signal: AbortSignal): Promise<Turn> {
    signal.throwIfAborted();
    const granted = new WakeSignal();
    let turn: Turn | ModelError | undefined;
    this.waiting.set(call, (given) => {
      turn = given;
      granted.notify();
    });
    this.dispatch();
    await granted.wait(signal);
    this.waiting.delete(call);
    if (!turn) throw signal.reason;
    if (turn instanceof ModelError) throw turn;
    return turn;
  }

  /** Leaves a call that the fallback cannot take to wait for its own model. */
  refuseFallback(call: QueuedCall, problem: string): void {
    call.mayUseFallback = false;
    const { downtime } = this.healthOf(call.request);
    if (downtime) downtime.fallbackProblem ??= problem;
  }

  /** Starts every waiting call that may go, the Router's first. */
  dispatch(): void {
    const rank = ({ request }: QueuedCall): number => (request.role === "router" ? 0 : 1);
    for (const [call, grant] of [...this.waiting].sort(([a], [b]) => rank(a) - rank(b))) {
      const turn =
        this.providerOf(call.request).tryStart(call.request) ?? this.tryFallback(call) ?? this.findOverlongOutage(call);
      if (!turn) continue;
      this.waiting.delete(call);
      grant(turn);
    }
    const waitingTickets = listTickets([...this.waiting.keys()]);
    const status = { outages: this.listOutages(), hasWaitingCalls: this.waiting.size > 0, waitingTickets };
    if (JSON.stringify(status) !== JSON.stringify(this.status)) this.deps.onStatus(status);
    this.status = status;
    if (status.hasWaitingCalls || status.outages.length > 0) void this.dispatchAfterTick();
  }

  private async dispatchAfterTick(): Promise<void> {
    const { clock, signal } = this.deps;
    if (this.isTicking) return;
    this.isTicking = true;
    await clock.sleep(TICK_MS, signal);
    this.isTicking = false;
    if (!signal.aborted) this.dispatch();
  }

  private providerOf(request: Pick<ModelRequest, "role" | "model">): ProviderState {
    const name = this.deps.configuration().providerOf(request);
    const provider = this.providers.get(name) ?? new ProviderState(name, this.deps.clock);
    this.providers.set(name, provider);
    return provider;
  }

  private healthOf(request: Pick<ModelRequest, "role" | "model">): ModelHealth {
    return this.providerOf(request).healthOf(request);
  }

  private tryFallback({ request, mayUseFallback }: QueuedCall): Turn | undefined {
    const health = this.healthOf(request);
    const model = this.findDueFallback(health);
    if (!model || !mayUseFallback || model === request.model) return undefined;
    this.replaced.set(health, { role: request.role, model: request.model });
    return this.providerOf({ ...request, model }).tryStart({ ...request, model });
  }

  private findOverlongOutage({ request }: QueuedCall): ModelError | undefined {
    const { downtime, isProbing } = this.healthOf(request);
    if (!downtime || isProbing) return undefined;
    const isOverlong = this.deps.clock.awakeMs() - downtime.startMs >= (request.maxOutageMs ?? Infinity);
    return isOverlong ? new ModelError("rejected", downtime.reason) : undefined;
  }

  private findDueFallback({ downtime }: ModelHealth): string | undefined {
    const { fallback } = this.deps.configuration();
    const isDue = downtime && fallback && this.deps.clock.awakeMs() - downtime.startMs >= fallback.afterMs;
    return isDue ? fallback.model : undefined;
  }

  private listOutages(): Outage[] {
    const startMs = this.deps.clock.awakeMs();
    for (const [health, request] of this.replaced)
      if (health !== this.healthOf(request) || !this.findDueFallback(health)) this.replaced.delete(health);
    const outages = new Map<ModelHealth, Outage | undefined>();
    // The calls are oldest first, so each model's outage has the longest wait.
    for (const call of [...this.calls, ...[...this.replaced.values()].map((request) => ({ request, startMs }))]) {
      const health = this.healthOf(call.request);
      if (!outages.has(health)) outages.set(health, this.toOutage(health, call.request, call.startMs));
    }
    return [...outages.values()].filter((outage) => outage !== undefined);
  }

  private toOutage(
    health: ModelHealth,
    request: Pick<ModelRequest, "role" | "model">,
    waitStartMs: number,
  ): Outage | undefined {
    const { clock, configuration } = this.deps;
    const { downtime } = health;
    const model = this.replaced.has(health) ? this.findDueFallback(health) : undefined;
    if (!downtime || (!model && downtime.nextProbeMs - downtime.startMs < NOTICE_AFTER_MS)) return undefined;
    const { since, reason, retryAfterEndMs, fallbackProblem } = downtime;
    const waitEndMs = Math.max(clock.awakeMs(), configuration().fallback ? 0 : retryAfterEndMs);
    const standIn = { role: request.role, model };
    const problem = fallbackProblem ?? this.healthOf(standIn).downtime?.reason;
    // Once the fallback has taken over, a call that is under way is not held up.
    const calls = [...(model === undefined ? this.calls : this.waiting.keys())];
    return {
      ...{ provider: this.providerOf(request).name, role: request.role, since, reason },
      waitMinutes: Math.floor((waitEndMs - waitStartMs) / 60_000),
      tickets: listTickets(calls.filter((call) => this.healthOf(call.request) === health)),
      fallback: model === undefined ? undefined : { model, problem },
    };
  }
}

/** The order is fixed, so that calls which only take turns do not change the status. */
function listTickets(calls: QueuedCall[]): string[] {
  return [...new Set(calls.flatMap(({ request }) => request.ticket ?? []))].sort();
}
