import type { Peer } from "../../api/peer";
import type { Fleet } from "../../core/tickets/scheduler";
import type { Clock } from "../../domain/clock";
import { Listeners } from "../../domain/listeners";
import { phrasesFor } from "../../domain/phrases";
import { Refusal } from "../../domain/refusal";
import type { Ticket } from "../../domain/ticket";
import type { Journal } from "../../store/journal";
import { takes } from "../device/policy";
import { type Asker, asker } from "../methods";
import { type Hello, toDevice } from "../protocol";

/** A device has so long to come back, after a blip or a change of hubs, before its runs are given up. */
const GRACE_MS = 15_000;

export type AskDevice = Asker<typeof toDevice>;

interface Present extends Hello {
  id: string;
  owner: string;
  peer: Peer;
  ask: AskDevice;
}

/** Which devices are there, and which of them a ticket goes to. */
export class Devices implements Fleet {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  private readonly present = new Map<string, Present>();
  private readonly met = new Set<string>();
  /** Those whose grace is running, and under "" all that this hub has not met yet. */
  private readonly expected = new Map<string, symbol>();

  constructor(
    private readonly journal: Journal,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {
    void this.expect("");
  }

  /** Whatever was stopped or erased in its absence is ended there before it counts as present. */
  async admit(peer: Peer, owner: string, hello: Hello): Promise<string> {
    const { journal } = this;
    // The token's name comes first, so that nobody can pass for another's device.
    const id = `${owner}/${hello.name}`;
    const earlier = this.present.get(id);
    if (earlier && earlier.boot !== hello.boot)
      throw new Error(`A device named ${id} is connected already. Give this one another with --name.`);
    earlier?.peer.close();
    const device = { ...hello, id, owner, peer, ask: asker(toDevice, peer) };
    await this.keepOnlyCurrent(device);
    const held = (): Ticket[] => hello.worktrees.flatMap((ticket) => journal.view.tickets.find(ticket) ?? []);
    for (const { id: ticket } of held().filter(({ erased }) => erased))
      await device.ask("remove", { ticket, branch: "delete" });
    await journal.commit((transaction) => {
      for (const ticket of held().filter((one) => !one.device && takes(hello, owner, one.requester)))
        transaction.emit({ type: "ticket.placed", ticket: ticket.id, device: id });
    });
    this.present.set(id, device);
    this.met.add(id);
    this.expected.delete(id);
    void peer.closed.then(() => (this.drop(device) ? this.expect(id) : undefined));
    this.changes.tell();
    return id;
  }

  /** It has ended its runs, so it gets no grace. */
  leave(id: string): void {
    this.present.delete(id);
    this.changes.tell();
  }

  names(): string[] {
    return [...this.present.keys()].sort();
  }

  all(): AskDevice[] {
    return [...this.present.values()].map(({ ask }) => ask);
  }

  isPresent(id: string | null): boolean {
    return this.present.has(id ?? "");
  }

  isOffline(id: string): boolean {
    return !this.present.has(id) && !this.expected.has(this.met.has(id) ? id : "");
  }

  /** A stop need not wait for a loop or for Temporal. */
  async enforceStops(id: string): Promise<void> {
    const device = this.present.get(id);
    if (device) await this.keepOnlyCurrent(device);
  }

  /** The device that has the ticket's files. One that has none yet is placed now. */
  async holding(id: string): Promise<AskDevice> {
    const now = (): Ticket => this.journal.view.tickets.get(id);
    if (!now().device) {
      await this.journal.commit((transaction) => {
        const device = now().device ? undefined : this.candidates(now())[0]?.id;
        if (device) transaction.emit({ type: "ticket.placed", ticket: id, device });
      });
    }
    const { device } = now();
    const ask = this.present.get(device ?? "")?.ask;
    if (ask) return ask;
    throw new Refusal(
      device ? `Its files are on ${device}, which is offline.` : "No device that is connected has its files.",
    );
  }

  obstacle(ticket: Ticket): string | undefined {
    const bound = this.boundTo(ticket);
    const mayComeSoon = bound ? !this.isOffline(bound) : this.expected.size > 0;
    if (this.candidates(ticket).length > 0 || (mayComeSoon && ticket.status !== "waiting")) return undefined;
    const phrases = phrasesFor(ticket.request);
    if (bound) return phrases.deviceOffline(bound);
    return ticket.worktree ? phrases.filesElsewhere : phrases.noDevice(ticket.requester);
  }

  vacancy(ticket: Ticket): string | undefined {
    return this.candidates(ticket).find((device) => this.load(device) < 1)?.id;
  }

  /** The least busy first. A person's own devices are the only ones with their uncommitted work, so they win. */
  private candidates(ticket: Ticket): Present[] {
    const bound = this.boundTo(ticket);
    const all = [...this.present.values()];
    if (bound || ticket.worktree) return all.filter(({ id }) => id === bound);
    const willing = all.filter((device) => takes(device, device.owner, ticket.requester));
    const own = willing.filter(({ owner }) => owner === ticket.requester);
    return (own.length > 0 ? own : willing).sort((a, b) => this.load(a) - this.load(b));
  }

  /** A ticket that starts from another's result needs that clone's commits. */
  private boundTo({ device, after }: Ticket): string | null {
    return device ?? (after && this.journal.view.tickets.get(after).device);
  }

  private load({ id, slots }: Present): number {
    return this.journal.view.tickets.count("status = 'running' AND body ->> 'device' = ?", id) / slots;
  }

  private keepOnlyCurrent({ id, ask }: Present): Promise<void> {
    const running = this.journal.view.tickets.where(
      "status = 'running' AND NOT stopping AND body ->> 'device' = ?",
      id,
    );
    return ask("keepOnly", { runs: running.map((ticket) => ({ ticket: ticket.id, run: ticket.movedAt })) });
  }

  private drop(device: Present): boolean {
    return this.present.get(device.id) === device && this.present.delete(device.id);
  }

  private async expect(id: string): Promise<void> {
    const turn = Symbol();
    this.expected.set(id, turn);
    this.changes.tell();
    await this.clock.sleep(GRACE_MS, this.signal);
    if (this.expected.get(id) !== turn || this.signal.aborted) return;
    this.expected.delete(id);
    this.changes.tell();
  }
}
