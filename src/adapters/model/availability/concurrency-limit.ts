/** After a refusal the limit stays where it is for this long, since each try at a higher one may be refused. */
const HOLD_MS = 15_000;

/** Finds how many calls a provider takes at once. There is no limit until a call fails. */
export class ConcurrencyLimit {
  private running = 0;
  private limit = Infinity;
  private heldUntilMs = 0;

  get hasRoom(): boolean {
    return this.running < this.limit;
  }

  start(): void {
    this.running++;
  }

  end(): void {
    this.running--;
  }

  /** One more for each success doubles the limit with each round of calls. */
  raise(nowMs: number): void {
    if (nowMs >= this.heldUntilMs) this.limit++;
  }

  /** Call this before the failed call ends. The other calls that are running are as many as the provider has taken. */
  lower(nowMs: number): void {
    const others = this.running - 1;
    this.limit = Math.max(1, Math.min(this.limit, others));
    // A call that fails alone shows an outage and not a limit, so the first success may raise the limit again.
    this.heldUntilMs = others > 0 ? nowMs + HOLD_MS : 0;
  }
}
