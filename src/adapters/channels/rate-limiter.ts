import { getErrorCode } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { describeProxyRefusal, getProxyAdvice } from "../../lib/proxy";
import { ChannelError } from "../../ports/channel";
import type { Clock } from "../../ports/clock";
import { unexpectedResponseError } from "./errors";

export const CHANNEL_TIMEOUT_MS = 30_000;
const WRITE_GAP_MS = 1000;
const DEFAULT_RETRY_AFTER_MS = 60_000;

/** A channel does nothing more once the signal is aborted. */
export interface ChannelDeps {
  clock: Clock;
  signal: AbortSignal;
}

/** Makes a service's calls one at a time, writes a second apart, and none while it has asked us to wait. */
export class RateLimiter {
  private readonly inTurn = createMutex();
  private wroteAt = -Infinity;
  private limit: { until: number; message: string } | undefined;

  constructor(
    private readonly lifetime: ChannelDeps,
    private readonly explain: (error: unknown) => ChannelError,
  ) {}

  run<T>(call: () => Promise<T>, write = false): Promise<T> {
    return this.inTurn(() => this.make(call, write));
  }

  private async make<T>(call: () => Promise<T>, write: boolean): Promise<T> {
    const { clock, signal } = this.lifetime;
    if (this.limit && this.limit.until > clock.now())
      throw new ChannelError(this.limit.message, { retryAfterMs: this.limit.until - clock.now() });
    if (write) await clock.sleep(this.wroteAt + WRITE_GAP_MS - clock.awakeMs(), signal);
    signal.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      const explained = error instanceof ChannelError ? error : this.explain(error);
      const { retryAfterMs } = explained.outlook;
      if (retryAfterMs) this.limit = { until: clock.now() + retryAfterMs, message: explained.message };
      throw explained;
    } finally {
      if (write) this.wroteAt = clock.awakeMs();
    }
  }
}

export function rateLimitedError(service: string, seconds: unknown): ChannelError {
  const retryAfterMs = Number(seconds) > 0 ? Number(seconds) * 1000 : DEFAULT_RETRY_AFTER_MS;
  return new ChannelError(`${service} has asked Superagent to slow down. It goes on by itself.`, { retryAfterMs });
}

/** `address` is the one that was tried, which may have been through a proxy. */
export function serviceUnreachableError(service: string, error: unknown, address: string): ChannelError {
  if (error instanceof SyntaxError) return unexpectedResponseError(service);
  const cause =
    error instanceof Error && /Timeout|Abort/.test(error.name)
      ? "timed out"
      : (describeProxyRefusal(error) ?? getErrorCode(error));
  return new ChannelError(
    `${service} cannot be reached${cause ? ` (${cause})` : ""}. ${getProxyAdvice(address) ?? "Check the network and its address."}`,
  );
}

/** For `.catch()` on reading something that may be gone or closed to us, and that must not hold up the rest. */
export function ignoreFinalError(error: unknown): undefined {
  if (error instanceof ChannelError && error.outlook.final) return undefined;
  throw error;
}

/** For SDKs that would otherwise print to the command line's own output. */
export const SILENT_LOGGER = Object.fromEntries(
  ["error", "warn", "info", "debug", "trace"].map((level) => [level, () => undefined]),
) as Record<"error" | "warn" | "info" | "debug" | "trace", () => undefined>;

/** Settles as `watch` says, or when the channel ends, and then has the connection closed. */
export function holdConnection(
  signal: AbortSignal,
  watch: (end: (error?: Error) => void) => () => void,
): Promise<void> {
  let close: (() => void) | undefined;
  let abort = (): void => undefined;
  return new Promise<void>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", (abort = () => resolve()));
    close = watch((error) => (error ? reject(error) : resolve()));
  }).finally(() => {
    signal.removeEventListener("abort", abort);
    close?.();
  });
}
