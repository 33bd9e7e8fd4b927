import type { GitObjects } from "../../adapters/git/objects";
import type { TicketResult } from "../../domain/verification/evidence";
import { UserError } from "../../lib/errors";
import { type Alert, runOnEachWake } from "../../lib/loops";
import { createMutex } from "../../lib/mutex";
import { WakeSignal } from "../../lib/wake-signal";
import type { Clock } from "../../ports/clock";
import type { Journal } from "../../store/journal";
import type { NamedBlobs } from "../store/storage";
import type { DeviceRegistry } from "./device-registry";

const BLOB_PREFIX = "result-";

const toBlobName = ({ ticket, evidence }: TicketResult): string => `${BLOB_PREFIX}${ticket}-${evidence.commit}`;

interface ResultCopiesDeps {
  journal: Journal;
  devices: DeviceRegistry;
  blobs: NamedBlobs;
  /** The hub's own clone. A copy leaves out the commits that this clone has. */
  objects: GitObjects;
}

/** Keeps a git pack of each open ticket's latest result in PostgreSQL, so that the result outlives its device. */
export class ResultCopies {
  private readonly mutex = createMutex();
  /** The blob names of results that a device has refused to pack, for example because they are too large. */
  private readonly refused = new Set<string>();

  constructor(private readonly deps: ResultCopiesDeps) {}

  run(clock: Clock, alert: Alert, signal: AbortSignal): Promise<void> {
    const wakeSignal = new WakeSignal();
    this.deps.devices.onChange(wakeSignal.notify);
    this.deps.journal.onCommit((events) => {
      if (events.some(({ type }) => /^ticket\.(committed|closed|reopened)$/.test(type))) wakeSignal.notify();
    });
    return runOnEachWake({ wakeSignal, clock, alert }, signal, () => this.syncCopies());
  }

  /** Adds the result's commits to the hub's clone. Returns whether there is a copy. */
  async restore(result: TicketResult): Promise<boolean> {
    const pack = await this.deps.blobs.get(toBlobName(result));
    if (pack) await this.deps.objects.unpack(pack);
    return pack !== undefined;
  }

  /** The ticket must be closed already, or a new copy could be made afterwards. */
  delete(ticket: string): Promise<void> {
    const { blobs } = this.deps;
    return this.mutex(async () => {
      for (const name of await blobs.listNames(`${BLOB_PREFIX}${ticket}-`)) await blobs.delete(name);
    });
  }

  private async syncCopies(): Promise<void> {
    const { journal, blobs } = this.deps;
    const results = journal.view.results.latestOfEachOpenTicket();
    const stored = new Set(await blobs.listNames(BLOB_PREFIX));
    const wanted = new Set(results.map(toBlobName));
    for (const name of stored) if (!wanted.has(name)) await blobs.delete(name);
    for (const result of results)
      if (!stored.has(toBlobName(result)) && !this.refused.has(toBlobName(result))) await this.copyResult(result);
  }

  private async copyResult(result: TicketResult): Promise<void> {
    const { journal, devices, blobs, objects } = this.deps;
    const { ticket, base, evidence } = result;
    const callDevice = devices.findCaller(journal.view.tickets.get(ticket).device);
    if (!callDevice || base.kind === "empty") return;
    const input = { ticket, want: [evidence.commit, base.commit], have: await objects.listRecentCommits() };
    // A device that has dropped its connection is asked again when it returns.
    const pack = await callDevice("pack", input).catch((error: unknown) => {
      if (error instanceof UserError) this.refused.add(toBlobName(result));
    });
    if (pack === undefined) return;
    await this.mutex(async () => {
      if (!journal.view.tickets.get(ticket).closure) await blobs.put(toBlobName(result), Buffer.from(pack, "base64"));
    });
  }
}
