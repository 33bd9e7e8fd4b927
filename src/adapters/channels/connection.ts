import type { Clock } from "../../ports/clock";

export const CHANNEL_TIMEOUT_MS = 30_000;

export interface ChannelDeps {
  clock: Clock;
  /** Aborting the signal closes the channel. */
  signal: AbortSignal;
}

const ignore = (): void => undefined;

/** Without this logger, the services' SDKs would print into the command line's own output. */
export const SILENT_LOGGER = { error: ignore, warn: ignore, info: ignore, debug: ignore, trace: ignore };

/** Keeps a connection open until it calls `end` or the signal aborts. `open` returns the function that closes it. */
export function holdConnection(signal: AbortSignal, open: (end: (error?: Error) => void) => () => void): Promise<void> {
  let close = ignore;
  let onAbort = ignore;
  return new Promise<void>((resolve, reject) => {
    signal.throwIfAborted();
    onAbort = () => resolve();
    signal.addEventListener("abort", onAbort);
    close = open((error) => (error ? reject(error) : resolve()));
  }).finally(() => {
    signal.removeEventListener("abort", onAbort);
    close();
  });
}
