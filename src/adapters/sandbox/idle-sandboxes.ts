/** An idle sandbox takes memory, and a closed one takes processor time to start again. @internal */
export const MAX_IDLE_SANDBOXES = 8;

/** For each of this process's idle sandboxes, the function that closes it. The longest idle comes first. */
const closers = new Set<() => void>();

/** Calls `close` once too many sandboxes have become idle after this one, unless it is taken out before. */
export function addIdleSandbox(close: () => void): void {
  closers.add(close);
  for (const closeOldest of [...closers].slice(0, -MAX_IDLE_SANDBOXES)) {
    closers.delete(closeOldest);
    closeOldest();
  }
}

export function removeIdleSandbox(close: () => void): void {
  closers.delete(close);
}
