import { randomUUID } from "node:crypto";
import type { Client } from "@temporalio/client";
import type { Checkout } from "../../adapters/git/checkout";
import { GitObjects } from "../../adapters/git/objects";
import { isUntrusted, type Ticket } from "../../domain/tickets/ticket";
import type { OwnerServices, WorkerBackend } from "../../host/runtime";
import { UserError } from "../../lib/errors";
import { DisconnectedError, type RpcPeer } from "../../lib/rpc/peer";
import type { BlobStore } from "../../ports/blob-store";
import type { Clock } from "../../ports/clock";
import type { WorktreeHost } from "../../ports/worktree-host";
import { deviceToHub, loopToHub, type TemporalQueue } from "../protocol";
import { serveRpcMethods } from "../rpc";
import type { NamedBlobs } from "../store/storage";
import type { RunRef } from "../workflow-contract";
import { DeviceRegistry } from "./device-registry";
import { ResultCopies } from "./result-copies";
import { DeviceRetirement } from "./retirement";
import { SessionGateway } from "./session-gateway";
import { TemporalHealth } from "./temporal-health";
import { TemporalRunner } from "./temporal-runner";
import { createTeamWorktreeHost } from "./worktree-host";

const NO_LOOP = "No loop is connected, so no Worker can take a step. Start one with `superagent loop`.";
const NO_TEMPORAL = "Temporal does not answer, so no Worker can take a step. Work goes on once Temporal is back.";
/** Loops need a moment to find a hub that has just started. */
const LOOP_CONNECT_GRACE_MS = 15_000;

export interface TeamCoordinatorDeps {
  /** The store's. It keeps two repositories apart in one Temporal namespace. */
  id: string;
  temporal: Omit<TemporalQueue, "queue">;
  client: Client;
  checkout: Checkout;
  attachments: BlobStore;
  blobs: NamedBlobs;
  clock: Clock;
  secrets: () => string[];
  signal: AbortSignal;
}

/** Wires a hub's loops and devices to its runtime. */
export class TeamCoordinator {
  readonly execution: WorkerBackend;
  private readonly devices: DeviceRegistry;
  private readonly seats: SessionGateway;
  private loops = 0;
  private lacksLoop = false;

  constructor(
    private readonly parts: TeamCoordinatorDeps,
    private readonly owner: OwnerServices,
  ) {
    const { view } = owner.journal;
    const devices = (this.devices = new DeviceRegistry(owner.journal, parts.clock, parts.signal));
    const objects = GitObjects.forCheckout(parts.checkout);
    const copies = new ResultCopies({ journal: owner.journal, devices, blobs: parts.blobs, objects });
    const device = withErasure(createTeamWorktreeHost(devices, view, parts.checkout), devices, copies);
    const health = new TemporalHealth(parts);
    const seats = (this.seats = new SessionGateway({ ...parts, ...owner, device }));
    const runner = new TemporalRunner({
      ...parts,
      view,
      devices,
      health,
      getQueueName: (name) => this.posting(name).queue,
      alert: owner.alertFor("temporal"),
      onEnd: (ticket) => seats.endRun(ticket),
    });
    devices.onChange(owner.changed);
    health.onChange(() => {
      owner.alertFor("temporal")(undefined);
      owner.alertFor("temporal's health")(health.isDown ? NO_TEMPORAL : undefined);
      owner.changed();
    });
    this.execution = {
      device,
      runner,
      fleet: {
        whyNoDevice: (ticket) => devices.whyNoDevice(ticket),
        findFreeDevice: (ticket) => devices.findFreeDevice(ticket),
        whyDelayed: () => (health.isDown ? NO_TEMPORAL : this.lacksLoop ? NO_LOOP : undefined),
      },
      team: () => ({ devices: devices.connectedIds(), loops: this.loops }),
      deviceAdmin: new DeviceRetirement({ view, devices, copies, objects }),
    };
    void copies.run(parts.clock, owner.alertFor("copies of results"), parts.signal);
    void parts.clock.sleep(LOOP_CONNECT_GRACE_MS, parts.signal).then(() => this.countLoops(0));
  }

  acceptLoop(peer: RpcPeer): void {
    const { seats } = this;
    const { desk, alertFor, failures } = this.owner;
    const alert = alertFor(randomUUID());
    serveRpcMethods(loopToHub, peer, {
      hello: () => this.posting(),
      open: async (seat) => ({
        length: (await seats.openLog(seat)).length,
        model: await this.modelOf(seats.requireCurrentRun(seat)),
      }),
      read: async ({ from, to, ...seat }) => (await seats.openLog(seat)).read(from, to),
      append: ({ position, records, ...seat }) => seats.append(seat, position, records),
      order: ({ position, calls, ...seat }) => seats.queueCalls(seat, position, calls),
      pause: ({ entry, ...seat }) => seats.savePause(seat, entry),
      pauseOf: (seat) => seats.getPause(seat),
      picture: async ({ id }) => (await this.parts.attachments.get(id)).toString("base64"),
      provider: ({ failure }) => failures.record(failure),
      failed: ({ reason, ...run }) => seats.saveFailure(run, reason),
      trouble: ({ message }) => alert(message),
      ticket: ({ ticket }) => desk.getTicket(ticket),
      inbox: ({ ticket, after }) => desk.readInbox(ticket, after),
      propose: ({ session, proposals, ...run }) => desk.propose(seats.requireCurrentRun(run).id, session, proposals),
      approvals: () => desk.listApprovals(),
      decision: ({ need, ticket, permission }) => desk.findDecision(need, ticket, permission),
      overBudget: ({ ticket }) => desk.findBudgetNeed(ticket),
      recall: (query) => desk.recall(query),
      memory: ({ ticket }) => desk.listNotes(ticket),
    });
    this.countLoops(1);
    void peer.closed.then(() => {
      alert(undefined);
      this.countLoops(-1);
    });
  }

  /** A device learns of, and writes to, only the tickets that are running on it. */
  acceptDevice(peer: RpcPeer, owner: string): void {
    const { seats, devices } = this;
    let device: string | undefined;
    const own = <T extends RunRef>(seat: T): T => {
      if (seats.requireCurrentRun(seat).device !== device) throw new UserError("That ticket is not on this device.");
      return seat;
    };
    serveRpcMethods(deviceToHub, peer, {
      hello: async (hello) => {
        device = await devices.register(peer, owner, hello);
        return { ...this.posting(device), device, owner };
      },
      leave: () => devices.unregister(device ?? ""),
      assignment(run) {
        const ticket = seats.requireCurrentRun(own(run));
        return {
          requester: ticket.requester,
          base: ticket.base,
          offline: isUntrusted(ticket),
          hadFiles: ticket.worktree !== null,
        };
      },
      failed: ({ reason, ...run }) => seats.saveFailure(own(run), reason),
      begun: ({ preparation, ...seat }) => seats.begin(own(seat), preparation),
      calls: ({ position, ...seat }) => seats.fetchCalls(own(seat), position),
      record: ({ position, entries, ...seat }) => seats.recordOutcomes(own(seat), position, entries),
    });
  }

  private posting(device?: string): TemporalQueue {
    const { temporal, id } = this.parts;
    return { ...temporal, queue: `superagent-${id}-${device ? `device-${device}` : "loops"}` };
  }

  private async modelOf({ model, specialist }: Ticket): Promise<string | undefined> {
    if (model !== null || specialist === null) return model ?? undefined;
    return (await this.execution.device.readSpecialists()).specialists.find(({ name }) => name === specialist)?.model;
  }

  private countLoops(more: number): void {
    this.loops += more;
    this.lacksLoop = this.loops === 0;
    this.owner.alertFor("loops")(this.lacksLoop ? NO_LOOP : undefined);
    this.owner.changed();
  }
}

/**
 * An erased ticket's files go from the hub and from every device that is connected, since it may have moved. Each other
 * device deletes them when it next connects.
 */
function withErasure(holder: WorktreeHost, devices: DeviceRegistry, copies: ResultCopies): WorktreeHost {
  const remove: WorktreeHost["branches"]["remove"] = async (ticket, branch) => {
    if (!devices.isTicketErased(ticket)) return holder.branches.remove(ticket, branch);
    await copies.delete(ticket);
    const removals = devices.allCallers().map((ask) =>
      ask("remove", { ticket, branch: "delete" }).catch((error: unknown) => {
        if (!(error instanceof DisconnectedError)) throw error;
      }),
    );
    await Promise.all(removals);
  };
  return { ...holder, branches: { ...holder.branches, remove } };
}
