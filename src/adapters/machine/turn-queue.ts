import { randomBytes } from "node:crypto";
import type { MachineWait } from "../../domain/machine";
import { rejectOnAbort } from "../../lib/abort";
import { createMutex } from "../../lib/mutex";
import { ClaimFiles, type TurnClaim } from "./claim-files";

const POLL_MS = 500;
/** After this time a build no longer counts, so that one which never ends cannot hold up the others for ever. */
const MAX_TURN_MS = 15 * 60_000;

export interface BuildTurn {
  /** A turn does not count while it is idle, as when its command is a server that waits for requests. */
  setIdle(isIdle: boolean): void;
  release(): void;
}

interface OwnClaim extends TurnClaim {
  owner: string;
  isIdle: boolean;
  startedAt?: number;
  start: () => void;
  onWait: (wait: MachineWait) => void;
}

/** Gives out turns to build, in order, among all processes that use the same folder. */
export class TurnQueue {
  private readonly claims = new Set<OwnClaim>();
  private readonly files: ClaimFiles;
  private readonly mutex = createMutex();
  private isUpdateQueued = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    folder: string,
    private readonly readLimit: () => Promise<{ count: number; lacksMemory: boolean }>,
  ) {
    this.files = new ClaimFiles(folder);
  }

  /** `onWait` is called repeatedly while there is no turn. */
  async take(owner: string, since: number, signal: AbortSignal, onWait: OwnClaim["onWait"]): Promise<BuildTurn> {
    const id = randomBytes(6).toString("hex");
    const claim: OwnClaim = { id, owner, since, state: "waiting", isIdle: false, onWait, start: () => undefined };
    const started = new Promise<void>((resolve) => (claim.start = resolve));
    const release = (): void => {
      if (this.claims.delete(claim)) this.requestUpdate();
    };
    this.claims.add(claim);
    this.requestUpdate();
    await rejectOnAbort(started, signal).catch((error: unknown) => {
      release();
      throw error;
    });
    return { release, setIdle: (isIdle) => (claim.isIdle = isIdle) };
  }

  private requestUpdate(): void {
    if (this.isUpdateQueued) return;
    this.isUpdateQueued = true;
    void this.mutex(async () => {
      this.isUpdateQueued = false;
      clearTimeout(this.timer);
      if (this.listCounted("waiting").length > 0) await this.startWaitingClaims();
      await this.files.publish([...this.listCounted("running"), ...this.listCounted("waiting")]);
      if (this.claims.size > 0) this.timer = setTimeout(() => this.requestUpdate(), POLL_MS);
    });
  }

  private async startWaitingClaims(): Promise<void> {
    // Settings that have become invalid throw, and must not stop the queue.
    const { count, lacksMemory } = await this.readLimit().catch(() => ({ count: 1, lacksMemory: false }));
    const others = await this.files.readOthers();
    for (const claim of this.listCounted("waiting").sort((one, other) => one.since - other.since)) {
      const ahead = others.filter(({ state, since }) => state === "running" || since < claim.since);
      const running = this.listCounted("running");
      // A Worker that waited behind its own background build could not stop that build meanwhile.
      const hasTurn = running.some(({ owner }) => owner === claim.owner);
      if (!hasTurn && ahead.length + running.length >= count) {
        claim.onWait(lacksMemory ? "memory" : "turn");
        continue;
      }
      claim.state = "running";
      claim.startedAt = performance.now();
      claim.start();
    }
  }

  private listCounted(wanted: TurnClaim["state"]): OwnClaim[] {
    const now = performance.now();
    return [...this.claims].filter(
      ({ state, isIdle, startedAt = now }) => state === wanted && !isIdle && now - startedAt < MAX_TURN_MS,
    );
  }
}
