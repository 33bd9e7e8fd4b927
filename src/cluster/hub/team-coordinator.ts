import { randomUUID } from "node:crypto";
import type { Client } from "@temporalio/client";
import { GitObjects } from "../../adapters/git/objects";
import { createPictureSaver } from "../../core/tickets/save-picture";
import { getTicketModel } from "../../domain/tickets/agent-choice";
import { isUntrusted, type Ticket } from "../../domain/tickets/ticket";
import type { OwnerServices, WorkerBackend } from "../../host/runtime";
import { UserError } from "../../lib/errors";
import type { RpcPeer } from "../../lib/rpc/peer";
import type { Clock } from "../../ports/clock";
import { deviceToHub, loopToHub, type TemporalQueue } from "../protocol";
import { serveRpcMethods } from "../rpc";
import type { ServiceContext } from "../service";
import type { PostgresStorage } from "../store/storage";
import { readTemporalLocation } from "../temporal";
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

interface TeamCoordinatorDeps extends ServiceContext {
  /** Part of every queue's name, so that two repositories can share a Temporal namespace. */
  storeId: string;
  temporal: Client;
  storage: PostgresStorage;
  clock: Clock;
}

/** Wires a hub's loops and devices to its runtime. */
export class TeamCoordinator {
  readonly backend: WorkerBackend;
  private readonly devices: DeviceRegistry;
  private readonly sessions: SessionGateway;
  private loopCount = 0;
  private loopProblem: string | undefined;

  constructor(
    private readonly deps: TeamCoordinatorDeps,
    private readonly owner: OwnerServices,
  ) {
    const { paths, configuration, temporal, storage, clock, signal } = deps;
    const { journal, alertFor } = owner;
    const { view } = journal;
    const devices = (this.devices = new DeviceRegistry(journal, clock, signal));
    const objects = GitObjects.forCheckout(paths.checkout);
    const copies = new ResultCopies({ journal, devices, blobs: storage.blobs, objects });
    const device = createTeamWorktreeHost(devices, copies, view, paths.checkout);
    const health = new TemporalHealth(temporal, clock, signal);
    this.sessions = new SessionGateway({ ...owner, device, clock, secrets: () => configuration.secrets });
    const runner = new TemporalRunner({
      ...deps,
      view,
      devices,
      health,
      getQueueName: (deviceId) => this.getQueue(deviceId).queue,
      alert: alertFor("temporal"),
      onEnd: (ticket) => this.sessions.endRun(ticket),
    });
    devices.onChange(owner.onCapacityChanged);
    health.onChange(() => {
      alertFor("temporal")(undefined);
      alertFor("temporal's health")(health.isDown ? NO_TEMPORAL : undefined);
      owner.onCapacityChanged();
    });
    this.backend = {
      device,
      runner,
      fleet: {
        whyNoDevice: (ticket) => devices.whyNoDevice(ticket),
        findFreeDevice: (ticket) => devices.findFreeDevice(ticket),
        whyDelayed: () => (health.isDown ? NO_TEMPORAL : this.loopProblem),
      },
      team: () => ({ devices: devices.connectedIds(), loops: this.loopCount }),
      deviceAdmin: new DeviceRetirement({ view, devices, copies, objects }),
    };
    void copies.run(clock, alertFor("copies of results"), signal);
    void clock.sleep(LOOP_CONNECT_GRACE_MS, signal).then(() => this.updateLoopCount(0));
  }

  acceptLoop(peer: RpcPeer): void {
    const { sessions } = this;
    const { workerHost: host, alertFor, modelStatuses } = this.owner;
    const alert = alertFor(randomUUID());
    serveRpcMethods(loopToHub, peer, {
      hello: () => this.getQueue(),
      open: async (ref) => ({
        length: (await sessions.openLog(ref)).length,
        model: await this.findModelOverride(sessions.requireCurrentRun(ref)),
      }),
      read: async ({ from, to, ...ref }) => (await sessions.openLog(ref)).read(from, to),
      append: ({ position, records, ...ref }) => sessions.append(ref, position, records),
      order: ({ position, calls, ...ref }) => sessions.queueCalls(ref, position, calls),
      pause: ({ entry, ...ref }) => sessions.savePause(ref, entry),
      pauseOf: (ref) => sessions.getPause(ref),
      picture: async ({ id }) => (await this.deps.storage.attachments.get(id)).toString("base64"),
      modelStatus: (status) => modelStatuses.set(peer, status),
      provider: ({ failure }) => modelStatuses.set(peer, { outages: [], hasWaitingCalls: failure !== undefined }),
      failed: ({ reason, ...ref }) => sessions.saveFailure(ref, reason),
      trouble: ({ message }) => alert(message),
      ticket: ({ ticket }) => host.getTicket(ticket),
      inbox: ({ ticket, after }) => host.readInbox(ticket, after),
      propose: ({ session, proposals, ...ref }) => host.propose(sessions.requireCurrentRun(ref).id, session, proposals),
      approvals: () => host.listApprovals(),
      decision: ({ need, ticket, permission }) => host.findDecision(need, ticket, permission),
      overBudget: ({ ticket }) => host.findBudgetNeed(ticket),
      recall: (query) => host.recall(query),
      memory: ({ ticket }) => host.listNotes(ticket),
    });
    this.updateLoopCount(1);
    void peer.closed.then(() => {
      alert(undefined);
      modelStatuses.set(peer);
      this.updateLoopCount(-1);
    });
  }

  /** A device can read and write only the tickets that are running on it. */
  acceptDevice(peer: RpcPeer, owner: string): void {
    const { sessions, devices } = this;
    let device: string | undefined;
    const requireOwn = <Ref extends RunRef>(ref: Ref): Ref => {
      if (sessions.requireCurrentRun(ref).device !== device) throw new UserError("That ticket is not on this device.");
      return ref;
    };
    serveRpcMethods(deviceToHub, peer, {
      hello: async (hello) => {
        device = await devices.register(peer, owner, hello);
        return { ...this.getQueue(device), device, owner };
      },
      leave: () => devices.unregister(device ?? ""),
      assignment(ref) {
        const ticket = sessions.requireCurrentRun(requireOwn(ref));
        const { requester, base, worktree } = ticket;
        return { requester, base, offline: isUntrusted(ticket), hadFiles: worktree !== null };
      },
      failed: ({ reason, ...ref }) => sessions.saveFailure(requireOwn(ref), reason),
      begun: ({ preparation, ...ref }) => sessions.begin(requireOwn(ref), preparation),
      calls: ({ position, ...ref }) => sessions.fetchCalls(requireOwn(ref), position),
      record: ({ position, entries, ...ref }) => sessions.recordOutcomes(requireOwn(ref), position, entries),
      savePicture: ({ ticket, base64, ...picture }) => {
        requireOwn({ ticket, run: this.owner.journal.view.tickets.get(ticket).movedAt });
        const bytes = Buffer.from(base64, "base64");
        return createPictureSaver(this.deps.storage.attachments)(ticket, { ...picture, bytes });
      },
    });
  }

  /** Each device has its own queue, and all loops share one. Running workflows depend on these names. */
  private getQueue(deviceId?: string): TemporalQueue {
    const queue = `superagent-${this.deps.storeId}-${deviceId ? `device-${deviceId}` : "loops"}`;
    return { ...readTemporalLocation(this.deps.configuration.settings), queue };
  }

  private async findModelOverride({ model, specialist }: Ticket): Promise<string | undefined> {
    if (model !== null || specialist === null) return model ?? undefined;
    const { specialists } = await this.backend.device.readSpecialists();
    return getTicketModel(
      { model },
      specialists.find(({ name }) => name === specialist),
    );
  }

  private updateLoopCount(change: number): void {
    this.loopCount += change;
    this.loopProblem = this.loopCount === 0 ? NO_LOOP : undefined;
    this.owner.alertFor("loops")(this.loopProblem);
    this.owner.onCapacityChanged();
  }
}
