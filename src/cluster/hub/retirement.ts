import type { GitObjects } from "../../adapters/git/objects";
import type { DeviceAdmin } from "../../core/team/api";
import type { DeviceRow, RetireDeviceRequest, RetireDeviceResult } from "../../domain/team";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import type { Base } from "../../domain/tickets/worktree";
import { getErrorMessage, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { toOneLine } from "../../lib/text";
import type { Journal } from "../../store/journal";
import type { View } from "../../store/view";
import type { DeviceCaller, DeviceRegistry } from "./device-registry";
import type { ResultCopies } from "./result-copies";

type MovedTicket = RetireDeviceResult["moved"][number];

/** Where a moving ticket's commits come from: its old device, or the hub's copy of its latest result. */
interface MoveSource {
  files: MovedTicket["files"];
  branch?: { base: Base; tip: string };
  /** Returns a git pack, in base64. */
  pack(want: string[], have: string[]): Promise<string>;
}

interface DeviceRetirementDeps {
  view: View;
  devices: DeviceRegistry;
  copies: ResultCopies;
  /** The hub's own clone. */
  objects: GitObjects;
}

/** Lists a team's devices, retires them and moves their tickets. Retiring again moves the tickets that were left. */
export class DeviceRetirement implements DeviceAdmin {
  private readonly mutex = createMutex();

  constructor(private readonly deps: DeviceRetirementDeps) {}

  list(): DeviceRow[] {
    const { view, devices } = this.deps;
    const withTickets = view.tickets.notClosed().flatMap(({ device }) => device || []);
    const retired = view.retiredDevices.all().map(({ id }) => id);
    return [...new Set([...devices.connectedIds(), ...withTickets, ...retired])].sort().map((name) => ({
      name,
      online: devices.isConnected(name),
      retired: retired.includes(name),
      tickets: devices.listTicketsOn(name).map(({ id, title, status }) => ({ id, title, status })),
    }));
  }

  retire(request: RetireDeviceRequest, journal: Journal): Promise<RetireDeviceResult> {
    return this.mutex(async () => {
      const { devices } = this.deps;
      const { device, undo } = request;
      const { retired } = this.requireDevice(device);
      const result: RetireDeviceResult = { device, retired: !undo, moved: [], left: [] };
      if (!undo) this.assertCanRetire(request);
      if (retired !== result.retired)
        await journal.commit((transaction) => transaction.emit({ type: "device.retired", device, retired: !undo }));
      for (const { id } of undo ? [] : devices.listTicketsOn(device)) {
        try {
          result.moved.push(await devices.whileMoving(id, () => this.moveTicket(id, request, journal)));
        } catch (error) {
          result.left.push({ ticket: id, reason: getErrorMessage(error) });
        }
      }
      return result;
    });
  }

  private requireDevice(name: string): DeviceRow {
    const rows = this.list();
    const found = rows.find((row) => row.name === name);
    if (found) return found;
    const known = rows.length > 0 ? `The devices are ${rows.map((row) => row.name).join(", ")}.` : "There are none.";
    throw new UserError(`There is no device "${toOneLine(name, 130)}". ${known}`);
  }

  private assertCanRetire({ device, to, fromResults }: RetireDeviceRequest): void {
    const target = to === undefined ? undefined : this.requireDevice(to);
    if (target && (!target.online || target.retired || to === device))
      throw new UserError(`Tickets cannot move to ${to}. Choose another device that is online and not retired.`);
    const { devices } = this.deps;
    const hasFiles = devices.listTicketsOn(device).some(({ worktree }) => worktree);
    if (devices.isConnected(device) || fromResults || !hasFiles) return;
    throw new UserError(
      `${device} is offline, and has its tickets' files. Start it and try again, or add --from-results: each ticket then goes on from its latest result, without the work that came after.`,
    );
  }

  private async moveTicket(id: string, request: RetireDeviceRequest, journal: Journal): Promise<MovedTicket> {
    const { device, to, fromResults } = request;
    const { view, devices } = this.deps;
    // Reading inside a commit waits for any start of the ticket that was decided before the move began.
    const ticket = await journal.commit((transaction) => transaction.view.tickets.get(id));
    if (ticket.status === "running")
      throw new UserError("It is running. Wait for it or stop it, then retire the device again.");
    const target = devices.rankDevicesFor(ticket).find((name) => name === (to ?? name));
    const callOld = devices.findCaller(device);
    const callNew = devices.findCaller(target ?? null);
    if (!target || !callNew)
      throw new UserError(
        `${to === undefined ? "No other device that is online takes" : `${to} takes no`} tickets from ${ticket.requester}. Add them to superagent.device.people on a device, then retire this one again.`,
      );
    if (!callOld && !fromResults && ticket.worktree) throw new UserError(`${device} has gone offline.`);
    const source = callOld ? await takeFromDevice(callOld, id) : await this.takeFromLatestResult(ticket);
    const { branch, files } = source;
    const bases = [branch?.base, ticket.base].flatMap((base) => (base?.kind === "commit" ? base.commit : []));
    const want = [...(branch ? [branch.tip] : []), ...bases, ...ticket.bases];
    await callNew("unpack", { ticket: id, pack: await source.pack(want, await callNew("recent", {})) });
    const worktree = branch && (await callNew("adopt", { ticket: id, requester: ticket.requester, ...branch }));
    await journal.commit((transaction) => {
      if (transaction.view.tickets.get(id).closure) return;
      transaction.emit({ type: "ticket.placed", ticket: id, device: target });
      if (worktree) transaction.emit({ type: "ticket.prepared", ticket: id, worktree });
    });
    const isClosed = view.tickets.get(id).device !== target;
    const removal = { ticket: id, branch: devices.isTicketErased(id) ? "delete" : "archive" } as const;
    // A failure to remove the spare copy is ignored, since `superagent disk` still shows the files.
    await (isClosed ? callNew : callOld)?.("remove", removal).catch(() => undefined);
    if (isClosed) throw new UserError("It was closed during the move.");
    return { ticket: id, to: target, files };
  }

  private async takeFromLatestResult({ id, worktree }: Ticket): Promise<MoveSource> {
    const { view, copies, objects } = this.deps;
    const pack: MoveSource["pack"] = async (want, have) => (await objects.createPack(want, have)).toString("base64");
    const result = view.results.latest(id);
    if (!result) return { files: worktree ? "none" : "all", pack };
    if (await copies.restore(result))
      return { files: "result", branch: { base: result.base, tip: result.evidence.commit }, pack };
    throw new UserError(
      `The hub has no copy of its latest result. Start its device and try again, or run \`superagent discard ${shortId(id)}\`.`,
    );
  }
}

async function takeFromDevice(callDevice: DeviceCaller, ticket: string): Promise<MoveSource> {
  const branch = await callDevice("branchOf", { ticket });
  return { files: "all", branch, pack: (want, have) => callDevice("pack", { ticket, want, have }) };
}
