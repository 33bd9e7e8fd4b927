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

/** How long a device has to reconnect, after a lost connection or a change of hubs, before its runs are given up. */
const RECONNECT_GRACE_MS = 15_000;
/** Stands for all devices that have not connected to this hub yet, which share one grace period from its start. */
const UNSEEN_DEVICES = "";

export type DeviceCaller = RpcCaller<typeof hubToDevice>;

interface ConnectedDevice extends DeviceHello {
  id: string;
  owner: string;
  peer: RpcPeer;
  call: DeviceCaller;
}

/** Knows which devices are connected, and chooses the device for each ticket. */
export class DeviceRegistry implements Omit<DeviceFleet, "whyDelayed"> {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  private readonly connected = new Map<string, ConnectedDevice>();
  private readonly seenIds = new Set<string>();
  /** The grace periods that are running, by device id. The symbol tells a period from an earlier one. */
  private readonly gracePeriods = new Map<string, symbol>();
  /** The tickets that must not start, since their files are on their way to another device. */
  private readonly movingTickets = new Set<string>();

  constructor(
    private readonly journal: Journal,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {
    void this.startGracePeriod(UNSEEN_DEVICES);
  }

  /** Before a device counts as connected, it must end or delete whatever was stopped or erased while it was away. */
  async register(peer: RpcPeer, owner: string, hello: DeviceHello): Promise<string> {
    const { journal } = this;
    // The token's name comes first, so that nobody can pose as another person's device.
    const id = `${owner}/${hello.name}`;
    this.closeEarlierConnection(id, hello);
    const device = { ...hello, id, owner, peer, call: createRpcCaller(hubToDevice, peer) };
    await this.endOutdatedRuns(device);
    const listTickets = (): Ticket[] => hello.worktrees.flatMap((ticket) => journal.view.tickets.find(ticket) ?? []);
    await journal.commit((transaction) => {
      // After `move-up`, the old tickets have no device, and belong to the device that has their worktrees.
      for (const ticket of listTickets().filter(({ device }) => !device && hello.moved))
        transaction.emit({ type: "ticket.placed", ticket: ticket.id, device: id });
    });
    // A new erasure does not reach this device yet, so the search starts again after each removal.
    const removed = new Set<string>();
    const needsRemoval = ({ id }: Ticket): boolean => !removed.has(id) && this.isTicketErased(id);
    for (let ticket = listTickets().find(needsRemoval); ticket; ticket = listTickets().find(needsRemoval)) {
      await device.call("remove", { ticket: ticket.id, branch: "delete" });
      removed.add(ticket.id);
    }
    this.closeEarlierConnection(id, hello);
    this.connected.set(id, device);
    this.seenIds.add(id);
    this.gracePeriods.delete(id);
    void peer.closed.then(() => this.onDisconnect(device));
    this.changes.emit();
    return id;
  }

  /** A device that leaves on purpose has ended its runs, so it gets no grace period. */
  unregister(id: string): void {
    this.connected.delete(id);
    this.changes.emit();
  }

  connectedIds(): string[] {
    return [...this.connected.keys()].sort();
  }

  allCallers(): DeviceCaller[] {
    return [...this.connected.values()].map(({ call }) => call);
  }

  findCaller(id: string | null): DeviceCaller | undefined {
    return this.connected.get(id ?? "")?.call;
  }

  /** A ticket also counts as erased while its erasure is under way. */
  isTicketErased(id: string): boolean {
    const { tickets, erasures } = this.journal.view;
    return tickets.get(id).erased || erasures.all().some((erasure) => erasure.tickets.includes(id));
  }

  /** The open tickets that are on the device, or that can start only there. */
  listTicketsOn(id: string): Ticket[] {
    return this.journal.view.tickets
      .notClosed()
      .filter((ticket) => !ticket.awaiting && (ticket.device ?? this.findRequiredDevice(ticket)) === id);
  }

  /** Lists the devices that would take the ticket if it were new, the best first. */
  rankDevicesFor(ticket: Ticket): string[] {
    const isOwn = ({ owner }: ConnectedDevice): number => Number(owner === ticket.requester);
    return this.listAcceptingDevices(ticket, null)
      .sort((a, b) => isOwn(b) - isOwn(a) || this.getLoad(a) - this.getLoad(b))
      .map(({ id }) => id);
  }

  async whileMoving<T>(ticket: string, move: () => Promise<T>): Promise<T> {
    this.movingTickets.add(ticket);
    try {
      return await move();
    } finally {
      this.movingTickets.delete(ticket);
      this.changes.emit();
    }
  }

  isConnected(id: string | null): boolean {
    return this.connected.has(id ?? "");
  }

  /** A device that is not connected counts as offline only after its grace period. */
  isOffline(id: string): boolean {
    return !this.connected.has(id) && !this.gracePeriods.has(this.seenIds.has(id) ? id : UNSEEN_DEVICES);
  }

  /** Ends the ticket's processes without waiting for a loop or for Temporal. Returns whether the device confirmed. */
  async endRun(id: string, ticket: string): Promise<boolean> {
    const device = this.connected.get(id);
    if (!device) return false;
    return this.endOutdatedRuns(device, ticket).then(
      () => true,
      () => false,
    );
  }

  /** Returns a caller for the device that has the ticket's files. A ticket with no device is given one first. */
  async getCallerForTicket(id: string): Promise<DeviceCaller> {
    const getTicket = (): Ticket => this.journal.view.tickets.get(id);
    if (!getTicket().device) {
      await this.journal.commit((transaction) => {
        const device = getTicket().device ? undefined : this.listCandidates(getTicket())[0]?.id;
        if (device) transaction.emit({ type: "ticket.placed", ticket: id, device });
      });
    }
    const { device } = getTicket();
    if (!device) throw new UserError("No device that is connected has this ticket's files.");
    const callDevice = this.findCaller(device);
    if (callDevice) return callDevice;
    throw new UserError(
      `This ticket's files are on ${device}, which is offline. Start that device, or retire it to move its tickets to another.`,
    );
  }

  whyNoDevice(ticket: Ticket): string | undefined {
    const required = this.findRequiredDevice(ticket);
    const mayConnectSoon = required ? !this.isOffline(required) : this.gracePeriods.size > 0;
    if (this.listCandidates(ticket).length > 0 || (mayConnectSoon && ticket.status !== "waiting")) return undefined;
    const phrases = choosePhrases(ticket.request);
    if (required && !this.connected.has(required)) return phrases.deviceOffline(required);
    return ticket.worktree ? phrases.waitsForFiles : phrases.waitsForDevice(ticket.requester);
  }

  findFreeDevice(ticket: Ticket): string | undefined {
    if (this.movingTickets.has(ticket.id)) return undefined;
    return this.listCandidates(ticket).find((device) => this.getLoad(device) < 1)?.id;
  }

  /** Lists the least busy device first. The requester's own devices win, since only they have the uncommitted work. */
  private listCandidates(ticket: Ticket): ConnectedDevice[] {
    const required = this.findRequiredDevice(ticket);
    if (ticket.worktree) return [...this.connected.values()].filter(({ id }) => id === required);
    const accepting = this.listAcceptingDevices(ticket, required);
    const own = accepting.filter(({ owner }) => owner === ticket.requester);
    return (own.length > 0 ? own : accepting).sort((a, b) => this.getLoad(a) - this.getLoad(b));
  }

  private listAcceptingDevices({ requester }: Ticket, required: string | null): ConnectedDevice[] {
    const isEligible = (id: string): boolean => (required ? id === required : !this.isRetired(id));
    return [...this.connected.values()].filter(
      (device) => isEligible(device.id) && acceptsRequester(device, requester),
    );
  }

  private isRetired(id: string): boolean {
    return this.journal.view.retiredDevices.find(id) !== undefined;
  }

  /**
   * Returns the only device on which the ticket can run, if there is one. A ticket with no files yet can leave an
   * offline or retired device, unless it needs commits that only that clone has: a fork's, or an earlier ticket's.
   */
  private findRequiredDevice({ device, after, worktree, base }: Ticket): string | null {
    if (worktree || isFromFork(base) || (device && !this.isOffline(device) && !this.isRetired(device))) return device;
    const earlier = after ? this.journal.view.tickets.get(after) : undefined;
    return earlier && (base || !earlier.closure) ? earlier.device : null;
  }

  /** The same process may reconnect before its old connection is known to be dead. No other may take its name. */
  private closeEarlierConnection(id: string, { boot }: DeviceHello): void {
    const earlier = this.connected.get(id);
    if (earlier && earlier.boot !== boot)
      throw new Error(`A device named ${id} is connected already. Give this one another name with --name.`);
    earlier?.peer.close();
  }

  private getLoad({ id, slots }: ConnectedDevice): number {
    return this.journal.view.tickets.runningOn(id).length / slots;
  }

  private endOutdatedRuns({ id, call }: ConnectedDevice, alsoEnd?: string): Promise<void> {
    const kept = this.journal.view.tickets.runningOn(id).filter((ticket) => !ticket.stopping && ticket.id !== alsoEnd);
    return call("keepOnly", { runs: kept.map((ticket) => ({ ticket: ticket.id, run: ticket.movedAt })) });
  }

  private onDisconnect(device: ConnectedDevice): void {
    if (this.connected.get(device.id) !== device) return;
    this.connected.delete(device.id);
    void this.startGracePeriod(device.id);
  }

  private async startGracePeriod(id: string): Promise<void> {
    const period = Symbol();
    this.gracePeriods.set(id, period);
    this.changes.emit();
    await this.clock.sleep(RECONNECT_GRACE_MS, this.signal);
    if (this.gracePeriods.get(id) !== period || this.signal.aborted) return;
    this.gracePeriods.delete(id);
    this.changes.emit();
  }
}
