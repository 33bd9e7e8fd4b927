import { createMutex } from "../../lib/mutex";
import { ChannelError } from "../../ports/channel";
import type { ChannelDeps } from "./connection";

const WRITE_GAP_MS = 1000;

/** Makes a service's calls one at a time, with writes a second apart, and none during a pause that it asked for. */
export class RateLimiter {
  private readonly mutex = createMutex();
  private lastWriteAt = -Infinity;
  private pause: { until: number; message: string } | undefined;

  constructor(
    private readonly deps: ChannelDeps,
    private readonly toChannelError: (error: unknown) => ChannelError,
  ) {}

  run<T>(call: () => Promise<T>, { isWrite = false } = {}): Promise<T> {
    const { clock, signal } = this.deps;
    return this.mutex(async () => {
      if (this.pause && this.pause.until > clock.now())
        throw new ChannelError(this.pause.message, { retryAfterMs: this.pause.until - clock.now() });
      if (isWrite) await clock.sleep(this.lastWriteAt + WRITE_GAP_MS - clock.awakeMs(), signal);
      signal.throwIfAborted();
      try {
        return await call();
      } catch (cause) {
        const error = cause instanceof ChannelError ? cause : this.toChannelError(cause);
        const { retryAfterMs } = error.outlook;
        if (retryAfterMs) this.pause = { until: clock.now() + retryAfterMs, message: error.message };
        throw error;
      } finally {
        if (isWrite) this.lastWriteAt = clock.awakeMs();
      }
    });
  }
}
