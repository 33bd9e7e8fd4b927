import { createMutex } from "../../lib/mutex";
import { WakeSignal } from "../../lib/wake-signal";

/** @internal Exported for tests. */
export const MAX_LANGUAGE_SERVERS = 4;
const BUSY = Infinity;

export interface PooledServer {
  /** Must remove the server from the pool. */
  stop(): void;
}

/** Limits how many language servers run at once. The one that has been idle longest makes room for a new one. */
export class LanguageServerPool {
  private readonly idleSinceMs = new Map<PooledServer, number>();
  private readonly changed = new WakeSignal();
  private readonly queue = createMutex();

  /** Adds a busy server, if there is room or another has been idle since `idleSinceMs` or longer. */
  tryAdd(server: PooledServer, idleSinceMs: number): boolean {
    if (this.idleSinceMs.size >= MAX_LANGUAGE_SERVERS) {
      const [oldest, sinceMs] = [...this.idleSinceMs].reduce((one, other) => (other[1] < one[1] ? other : one));
      if (sinceMs > idleSinceMs) return false;
      oldest.stop();
    }
    this.idleSinceMs.set(server, BUSY);
    return true;
  }

  /** Adds a busy server as soon as there is room, or any other is idle. Callers are served in order. */
  add(server: PooledServer, signal: AbortSignal): Promise<void> {
    return this.queue(async () => {
      while (!this.tryAdd(server, Number.MAX_SAFE_INTEGER)) {
        await this.changed.wait(signal);
        signal.throwIfAborted();
      }
    }, signal);
  }

  markBusy(server: PooledServer): void {
    if (this.idleSinceMs.has(server)) this.idleSinceMs.set(server, BUSY);
  }

  markIdle(server: PooledServer, nowMs: number): void {
    if (this.idleSinceMs.has(server)) this.idleSinceMs.set(server, nowMs);
    this.changed.notify();
  }

  remove(server: PooledServer): void {
    this.idleSinceMs.delete(server);
    this.changed.notify();
  }
}
