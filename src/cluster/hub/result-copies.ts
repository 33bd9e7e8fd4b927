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

export interface ResultCopiesDeps {
  journal: Journal;
  devices: DeviceRegistry;
  blobs: NamedBlobs;
  /** Of the hub's own clone. A copy leaves out what this has. */
  objects: GitObjects;
}

/** Keeps a git pack of each open ticket's latest result in PostgreSQL, so that the result outlives its device. */
export class ResultCopies {
  private readonly inTurn = createMutex();
  /** Results that a device has refused to pack, as it does with those that are too large. */
  private readonly refused = new Set<string>();

  constructor(private readonly parts: ResultCopiesDeps) {}

  run(clock: Clock, alert: Alert, signal: AbortSignal): Promise<void> {
    const bell = new WakeSignal();
    this.parts.devices.onChange(bell.notify);
    this.parts.journal.onCommit((events) => {
      if (events.some(({ type }) => /^ticket\.(committed|closed|reopened)$/.test(type))) bell.notify();
    });
    return runOnEachWake({ bell, clock, alert }, signal, () => this.update());
  }

  /** Adds the result's commits to the hub's clone. Returns whether there is a copy. */
  async restore(result: TicketResult): Promise<boolean> {
    const pack = await this.parts.blobs.get(toBlobName(result));
    if (pack) await this.parts.objects.unpack(pack);
    return pack !== undefined;
  }

  /** The ticket must be closed, so that no new copy follows. */
  delete(ticket: string): Promise<void> {
    const { blobs } = this.parts;
    return this.inTurn(async () => {
      for (const name of await blobs.listNames(`${BLOB_PREFIX}${ticket}-`)) await blobs.delete(name);
    });
  }

  private async update(): Promise<void> {
    const { journal, blobs } = this.parts;
    const results = journal.view.results.latestOfEachOpenTicket();
    const [stored, wanted] = [new Set(await blobs.listNames(BLOB_PREFIX)), new Set(results.map(toBlobName))];
    for (const name of stored) if (!wanted.has(name)) await blobs.delete(name);
    for (const result of results)
      if (!stored.has(toBlobName(result)) && !this.refused.has(toBlobName(result))) await this.copy(result);
  }

  private async copy(result: TicketResult): Promise<void> {
    const { journal, devices, blobs, objects } = this.parts;
    const { ticket, base, evidence } = result;
    const ask = devices.findCaller(journal.view.tickets.get(ticket).device);
    if (!ask || base.kind === "empty") return;
    const input = { ticket, want: [evidence.commit, base.commit], have: await objects.listRecentCommits() };
    // A device that has dropped its connection is asked again when it returns.
    const pack = await ask("pack", input).catch((error: unknown) => {
      if (error instanceof UserError) this.refused.add(toBlobName(result));
    });
    if (pack === undefined) return;
    await this.inTurn(async () => {
      if (!journal.view.tickets.get(ticket).closure) await blobs.put(toBlobName(result), Buffer.from(pack, "base64"));
    });
  }
}
