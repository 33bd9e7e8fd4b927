import type { Objects } from "../../adapters/device/objects";
import { Bell } from "../../domain/bell";
import type { Clock } from "../../domain/clock";
import type { Result } from "../../domain/evidence";
import { type Alert, loop } from "../../domain/loop";
import { Refusal } from "../../domain/refusal";
import { turns } from "../../domain/turns";
import type { Journal } from "../../store/journal";
import type { NamedBlobs } from "../postgres/storage";
import type { Devices } from "./devices";

const PREFIX = "result-";

const nameOf = ({ ticket, evidence }: Result): string => `${PREFIX}${ticket}-${evidence.commit}`;

export interface ResultCopiesParts {
  journal: Journal;
  devices: Devices;
  blobs: NamedBlobs;
  /** Of the hub's own clone. A copy leaves out what this has. */
  objects: Objects;
}

/** Keeps a git pack of each open ticket's latest result in PostgreSQL, so that the result outlives its device. */
export class ResultCopies {
  private readonly inTurn = turns();
  /** Results that a device has refused to pack, as it does with those that are too large. */
  private readonly refused = new Set<string>();

  constructor(private readonly parts: ResultCopiesParts) {}

  run(clock: Clock, alert: Alert, signal: AbortSignal): Promise<void> {
    const bell = new Bell();
    this.parts.devices.onChange(bell.ring);
    this.parts.journal.onCommit((events) => {
      if (events.some(({ type }) => /^ticket\.(committed|closed|reopened)$/.test(type))) bell.ring();
    });
    return loop({ bell, clock, alert }, signal, () => this.update());
  }

  /** Adds the result's commits to the hub's clone. Returns whether there is a copy. */
  async restore(result: Result): Promise<boolean> {
    const pack = await this.parts.blobs.get(nameOf(result));
    if (pack) await this.parts.objects.unpack(pack);
    return pack !== undefined;
  }

  /** The ticket must be closed, so that no new copy follows. */
  delete(ticket: string): Promise<void> {
    const { blobs } = this.parts;
    return this.inTurn(async () => {
      for (const name of await blobs.names(`${PREFIX}${ticket}-`)) await blobs.delete(name);
    });
  }

  private async update(): Promise<void> {
    const { journal, blobs } = this.parts;
    const results = journal.view.results.latestOfEachOpenTicket();
    const [stored, wanted] = [new Set(await blobs.names(PREFIX)), new Set(results.map(nameOf))];
    for (const name of stored) if (!wanted.has(name)) await blobs.delete(name);
    for (const result of results)
      if (!stored.has(nameOf(result)) && !this.refused.has(nameOf(result))) await this.copy(result);
  }

  private async copy(result: Result): Promise<void> {
    const { journal, devices, blobs, objects } = this.parts;
    const { ticket, base, evidence } = result;
    const ask = devices.connectionTo(journal.view.tickets.get(ticket).device);
    if (!ask || base.kind === "empty") return;
    const input = { ticket, want: [evidence.commit, base.commit], have: await objects.recent() };
    // A device that has dropped its connection is asked again when it returns.
    const pack = await ask("pack", input).catch((error: unknown) => {
      if (error instanceof Refusal) this.refused.add(nameOf(result));
    });
    if (pack === undefined) return;
    await this.inTurn(async () => {
      if (!journal.view.tickets.get(ticket).closure) await blobs.put(nameOf(result), Buffer.from(pack, "base64"));
    });
  }
}
