import { randomUUID } from "node:crypto";
import type { Client } from "@temporalio/client";
import type { Checkout } from "../../adapters/device/checkout";
import { Objects } from "../../adapters/device/objects";
import { Disconnected, type Peer } from "../../api/peer";
import type { Blobs } from "../../domain/attachment";
import type { Clock } from "../../domain/clock";
import type { Holder } from "../../domain/device";
import { Refusal } from "../../domain/refusal";
import { isOffline, type Ticket } from "../../domain/ticket";
import type { Execution, Owner } from "../../host/runtime";
import { answer } from "../methods";
import type { Run } from "../pointers";
import type { NamedBlobs } from "../postgres/storage";
import { fromDevice, fromLoop, type Posting } from "../protocol";
import { Devices } from "./devices";
import { teamHolder } from "./holder";
import { ResultCopies } from "./result-copies";
import { DeviceRetirement } from "./retirement";
import { TemporalRunner } from "./runner";
import { Seats } from "./seats";
import { TemporalHealth } from "./temporal-health";

const NO_LOOP = "No loop is connected, so no Worker can take a step. Start one with `superagent loop`.";
const NO_TEMPORAL = "Temporal does not answer, so no Worker can take a step. Work goes on once Temporal is back.";
/** Loops need a moment to find a hub that has just started. */
const LOOP_PATIENCE_MS = 15_000;

export interface TeamParts {
  /** The store's. It keeps two repositories apart in one Temporal namespace. */
  id: string;
  temporal: Omit<Posting, "queue">;
  client: Client;
  checkout: Checkout;
  attachments: Blobs;
  blobs: NamedBlobs;
  clock: Clock;
  secrets: () => string[];
  signal: AbortSignal;
}

/** Wires a hub's loops and devices to its runtime. */
export class Team {
  readonly execution: Execution;
  private readonly devices: Devices;
  private readonly seats: Seats;
  private loops = 0;
  private lacksLoop = false;

  constructor(
    private readonly parts: TeamParts,
    private readonly owner: Owner,
  ) {
    const { view } = owner.journal;
    const devices = (this.devices = new Devices(owner.journal, parts.clock, parts.signal));
    const objects = Objects.of(parts.checkout);
    const copies = new ResultCopies({ journal: owner.journal, devices, blobs: parts.blobs, objects });
    const device = withErasure(teamHolder(devices, view, parts.checkout), devices, copies);
    const health = new TemporalHealth(parts);
    const seats = (this.seats = new Seats({ ...parts, ...owner, device }));
    const runner = new TemporalRunner({
      ...parts,
      view,
      devices,
      health,
      queueOf: (name) => this.posting(name).queue,
      alert: owner.alertFor("temporal"),
      onEnd: (ticket) => seats.end(ticket),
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
        obstacle: (ticket) => devices.obstacle(ticket),
        vacancy: (ticket) => devices.vacancy(ticket),
        delay: () => (health.isDown ? NO_TEMPORAL : this.lacksLoop ? NO_LOOP : undefined),
      },
      team: () => ({ devices: devices.names(), loops: this.loops }),
      deviceAdmin: new DeviceRetirement({ view, devices, copies, objects }),
    };
    void copies.run(parts.clock, owner.alertFor("copies of results"), parts.signal);
    void parts.clock.sleep(LOOP_PATIENCE_MS, parts.signal).then(() => this.countLoops(0));
  }

  admitLoop(peer: Peer): void {
    const { seats } = this;
    const { desk, alertFor, failures } = this.owner;
    const alert = alertFor(randomUUID());
    answer(fromLoop, peer, {
      hello: () => this.posting(),
      open: async (seat) => ({
        length: (await seats.log(seat)).length,
        model: await this.modelOf(seats.current(seat)),
      }),
      read: async ({ from, to, ...seat }) => (await seats.log(seat)).read(from, to),
      append: ({ position, records, ...seat }) => seats.append(seat, position, records),
      order: ({ position, calls, ...seat }) => seats.order(seat, position, calls),
      pause: ({ entry, ...seat }) => seats.pause(seat, entry),
      pauseOf: (seat) => seats.pauseOf(seat),
      picture: async ({ id }) => (await this.parts.attachments.get(id)).toString("base64"),
      provider: ({ failure }) => failures.note(failure),
      failed: ({ reason, ...run }) => seats.fail(run, reason),
      trouble: ({ message }) => alert(message),
      ticket: ({ ticket }) => desk.ticket(ticket),
      inbox: ({ ticket, after }) => desk.inbox(ticket, after),
      propose: ({ session, proposals, ...run }) => desk.propose(seats.current(run).id, session, proposals),
      approvals: () => desk.approvals(),
      decision: ({ need, ticket, permission }) => desk.decision(need, ticket, permission),
      overBudget: ({ ticket }) => desk.overBudget(ticket),
      recall: (query) => desk.recall(query),
      memory: ({ ticket }) => desk.memory(ticket),
    });
    this.countLoops(1);
    void peer.closed.then(() => {
      alert(undefined);
      this.countLoops(-1);
    });
  }

  /** A device learns of, and writes to, only the tickets that are running on it. */
  admitDevice(peer: Peer, owner: string): void {
    const { seats, devices } = this;
    let device: string | undefined;
    const own = <T extends Run>(seat: T): T => {
      if (seats.current(seat).device !== device) throw new Refusal("That ticket is not on this device.");
      return seat;
    };
    answer(fromDevice, peer, {
      hello: async (hello) => {
        device = await devices.admit(peer, owner, hello);
        return { ...this.posting(device), device, owner };
      },
      leave: () => devices.leave(device ?? ""),
      assignment(run) {
        const ticket = seats.current(own(run));
        return {
          requester: ticket.requester,
          base: ticket.base,
          offline: isOffline(ticket),
          hadFiles: ticket.worktree !== null,
        };
      },
      failed: ({ reason, ...run }) => seats.fail(own(run), reason),
      begun: ({ preparation, ...seat }) => seats.begin(own(seat), preparation),
      calls: ({ position, ...seat }) => seats.calls(own(seat), position),
      record: ({ position, entries, ...seat }) => seats.record(own(seat), position, entries),
    });
  }

  private posting(device?: string): Posting {
    const { temporal, id } = this.parts;
    return { ...temporal, queue: `superagent-${id}-${device ? `device-${device}` : "loops"}` };
  }

  private async modelOf({ model, specialist }: Ticket): Promise<string | undefined> {
    if (model !== null || specialist === null) return model ?? undefined;
    return (await this.execution.device.roster()).specialists.find(({ name }) => name === specialist)?.model;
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
function withErasure(holder: Holder, devices: Devices, copies: ResultCopies): Holder {
  const remove: Holder["branches"]["remove"] = async (ticket, branch) => {
    if (!devices.isErased(ticket)) return holder.branches.remove(ticket, branch);
    await copies.delete(ticket);
    const removals = devices.all().map((ask) =>
      ask("remove", { ticket, branch: "delete" }).catch((error: unknown) => {
        if (!(error instanceof Disconnected)) throw error;
      }),
    );
    await Promise.all(removals);
  };
  return { ...holder, branches: { ...holder.branches, remove } };
}
