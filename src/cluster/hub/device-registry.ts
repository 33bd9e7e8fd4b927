import type { DeviceFleet } from "../../core/tickets/scheduler";
import { choosePhrases } from "../../domain/replies/phrases";
import type { Ticket } from "../../domain/tickets/ticket";
import { isFromFork } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { Listeners } from "../../lib/listeners";
import type { RpcPeer } from "../../lib/rpc/peer";
import type { Clock } from "../../ports/clock";
import type { Journal } from "../../store/journal";
import { acceptsRequester } from "../device/policy";
import { type DeviceHello, hubToDevice } from "../protocol";
import { createRpcCaller, type RpcCaller } from "../rpc";

/** A device has so long to come back, after a blip or a change of hubs, before its runs are given up. */
const RECONNECT_GRACE_MS = 15_000;

export type DeviceCaller = RpcCaller<typeof hubToDevice>;

interface ConnectedDevice extends DeviceHello {
  id: string;
  owner: string;
  peer: RpcPeer;
  ask: DeviceCaller;
}

/** Which devices are there, and which of them a ticket goes to. */
export class DeviceRegistry implements Omit<DeviceFleet, "whyDelayed"> {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  private readonly present = new Map<string, ConnectedDevice>();
  private readonly met = new Set<string>();
  /** Those whose grace is running, and under "" all that this hub has not met yet. */
  private readonly expected = new Map<string, symbol>();
  /** The tickets that must not start, since their files are on their way to another device. */
  private readonly moving = new Set<string>();

  constructor(
    private readonly journal: Journal,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {
    void this.expect("");
  }

  /** Whatever was stopped or erased in its absence is ended there before it counts as present. */
  async register(peer: RpcPeer, owner: string, hello: DeviceHello): Promise<string> {
    const { journal } = this;
    // The token's name comes first, so that nobody can pass for another's device.
    const id = `${owner}/${hello.name}`;
    this.makeWayFor(id, hello);
    const device = { ...hello, id, owner, peer, ask: createRpcCaller(hubToDevice, peer) };
    await this.keepOnlyCurrent(device);
    const held = (): Ticket[] => hello.worktrees.flatMap((ticket) => journal.view.tickets.find(ticket) ?? []);
    await journal.commit((transaction) => {
      for (const ticket of held().filter((one) => !one.device && hello.moved))
        transaction.emit({ type: "ticket.placed", ticket: ticket.id, device: id });
    });
    // An erasure that is ordered meanwhile does not reach this device, so each removal is followed by another look.
    const removed = new Set<string>();
    for (let next; (next = held().find((one) => !removed.has(one.id) && this.isTicketErased(one.id)));) {
      await device.ask("remove", { ticket: next.id, branch: "delete" });
      removed.add(next.id);
    }
    this.makeWayFor(id, hello);
    this.present.set(id, device);
    this.met.add(id);
    this.expected.delete(id);
    void peer.closed.then(() => (this.drop(device) ? this.expect(id) : undefined));
    this.changes.emit();
    return id;
  }

  /** It has ended its runs, so it gets no grace. */
  unregister(id: string): void {
    this.present.delete(id);
    this.changes.emit();
  }

  connectedIds(): string[] {
    return [...this.present.keys()].sort();
  }

  allCallers(): DeviceCaller[] {
    return [...this.present.values()].map(({ ask }) => ask);
  }

  findCaller(id: string | null): DeviceCaller | undefined {
    return this.present.get(id ?? "")?.ask;
  }

  /** Also while its erasure is under way. */
  isTicketErased(id: string): boolean {
    const { tickets, erasures } = this.journal.view;
    return tickets.get(id).erased || erasures.all().some((erasure) => erasure.tickets.includes(id));
  }

  /** The open tickets that are on the device, or that can start only there. */
  listTicketsOn(id: string): Ticket[] {
    return this.journal.view.tickets
      .notClosed()
      .filter((ticket) => !ticket.awaiting && (ticket.device ?? this.boundTo(ticket)) === id);
  }

  /** The devices that would take it if it were new, the best first. */
  rankDevicesFor(ticket: Ticket): string[] {
    const isOwn = ({ owner }: ConnectedDevice): number => Number(owner === ticket.requester);
    return this.willing(ticket, null)
      .sort((a, b) => isOwn(b) - isOwn(a) || this.load(a) - this.load(b))
      .map(({ id }) => id);
  }

  async whileMoving<T>(ticket: string, move: () => Promise<T>): Promise<T> {
    this.moving.add(ticket);
    try {
      return await move();
    } finally {
      this.moving.delete(ticket);
      this.changes.emit();
    }
  }

  isConnected(id: string | null): boolean {
    return this.present.has(id ?? "");
  }

  isOffline(id: string): boolean {
    return !this.present.has(id) && !this.expected.has(this.met.has(id) ? id : "");
  }

  /** Ends the ticket's processes, without waiting for a loop or for Temporal. Returns whether the device confirms it. */
  async endRun(id: string, ticket: string): Promise<boolean> {
    const device = this.present.get(id);
    if (!device) return false;
    return this.keepOnlyCurrent(device, ticket).then(
      () => true,
      () => false,
    );
  }

  /** The device that has the ticket's files. One that has none yet is placed now. */
  async getCallerForTicket(id: string): Promise<DeviceCaller> {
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
    throw new UserError(
      device
        ? `Its files are on ${device}, which is offline. Start that device, or retire it to move its tickets to another.`
        : "No device that is connected has its files.",
    );
  }

  whyNoDevice(ticket: Ticket): string | undefined {
    const bound = this.boundTo(ticket);
    const mayComeSoon = bound ? !this.isOffline(bound) : this.expected.size > 0;
    if (this.candidates(ticket).length > 0 || (mayComeSoon && ticket.status !== "waiting")) return undefined;
    const phrases = choosePhrases(ticket.request);
    if (bound && !this.present.has(bound)) return phrases.deviceOffline(bound);
    return ticket.worktree ? phrases.waitsForFiles : phrases.waitsForDevice(ticket.requester);
  }

  findFreeDevice(ticket: Ticket): string | undefined {
    if (this.moving.has(ticket.id)) return undefined;
    return this.candidates(ticket).find((device) => this.load(device) < 1)?.id;
  }

  /** The least busy first. A person's own devices are the only ones with their uncommitted work, so they win. */
  private candidates(ticket: Ticket): ConnectedDevice[] {
    const bound = this.boundTo(ticket);
    const all = [...this.present.values()];
    if (ticket.worktree) return all.filter(({ id }) => id === bound);
    const willing = this.willing(ticket, bound);
    const own = willing.filter(({ owner }) => owner === ticket.requester);
    return (own.length > 0 ? own : willing).sort((a, b) => this.load(a) - this.load(b));
  }

  private willing({ requester }: Ticket, bound: string | null): ConnectedDevice[] {
    return [...this.present.values()].filter(
      (device) =>
        (bound ? device.id === bound : !this.isRetired(device.id)) && acceptsRequester(device, device.owner, requester),
    );
  }

  private isRetired(id: string): boolean {
    return this.journal.view.retiredDevices.find(id) !== undefined;
  }

  /**
   * Until a ticket has files it can leave a device that has gone, unless it needs commits that only that clone has: a
   * fork's, or the result of the ticket before it.
   */
  private boundTo({ device, after, worktree, base }: Ticket): string | null {
    if (worktree || isFromFork(base) || (device && !this.isOffline(device) && !this.isRetired(device))) return device;
    const earlier = after ? this.journal.view.tickets.get(after) : undefined;
    return earlier && (base || !earlier.closure) ? earlier.device : null;
  }

  /** A process may come back before its last connection is known to be dead. Another may not take its name. */
  private makeWayFor(id: string, { boot }: DeviceHello): void {
    const earlier = this.present.get(id);
    if (earlier && earlier.boot !== boot)
      throw new Error(`A device named ${id} is connected already. Give this one another with --name.`);
    earlier?.peer.close();
  }

  private load({ id, slots }: ConnectedDevice): number {
    return this.journal.view.tickets.runningOn(id).length / slots;
  }

  private keepOnlyCurrent({ id, ask }: ConnectedDevice, but = ""): Promise<void> {
    const running = this.journal.view.tickets.runningOn(id).filter((ticket) => !ticket.stopping && ticket.id !== but);
    return ask("keepOnly", { runs: running.map((ticket) => ({ ticket: ticket.id, run: ticket.movedAt })) });
  }

  private drop(device: ConnectedDevice): boolean {
    return this.present.get(device.id) === device && this.present.delete(device.id);
  }

  private async expect(id: string): Promise<void> {
    const turn = Symbol();
    this.expected.set(id, turn);
    this.changes.emit();
    await this.clock.sleep(RECONNECT_GRACE_MS, this.signal);
    if (this.expected.get(id) !== turn || this.signal.aborted) return;
    this.expected.delete(id);
    this.changes.emit();
  }
}
