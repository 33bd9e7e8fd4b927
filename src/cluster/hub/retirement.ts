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

/** A ticket's branch on its way to another device. */
interface MoveSource {
  files: MovedTicket["files"];
  branch?: { base: Base; tip: string };
  /** In base64. */
  pack(want: string[], have: string[]): Promise<string>;
}

export interface DeviceRetirementDeps {
  view: View;
  devices: DeviceRegistry;
  copies: ResultCopies;
  /** Of the hub's own clone. */
  objects: GitObjects;
}

/** Lists a team's devices, retires them and moves their tickets. Giving an order again moves what was left. */
export class DeviceRetirement implements DeviceAdmin {
  private readonly inTurn = createMutex();

  constructor(private readonly parts: DeviceRetirementDeps) {}

  list(): DeviceRow[] {
    const { view, devices } = this.parts;
    const holders = view.tickets.notClosed().flatMap(({ device }) => device || []);
    const retired = view.retiredDevices.all().map(({ id }) => id);
    return [...new Set([...devices.connectedIds(), ...holders, ...retired])].sort().map((name) => ({
      name,
      online: devices.isConnected(name),
      retired: retired.includes(name),
      tickets: devices.listTicketsOn(name).map(({ id, title, status }) => ({ id, title, status })),
    }));
  }

  retire(order: RetireDeviceRequest, journal: Journal): Promise<RetireDeviceResult> {
    return this.inTurn(async () => {
      const { devices } = this.parts;
      const { device, undo } = order;
      const { retired } = this.named(device);
      const outcome: RetireDeviceResult = { device, retired: !undo, moved: [], left: [] };
      if (!undo) this.check(order);
      if (retired !== outcome.retired)
        await journal.commit((transaction) => transaction.emit({ type: "device.retired", device, retired: !undo }));
      for (const { id } of undo ? [] : devices.listTicketsOn(device)) {
        await devices
          .whileMoving(id, () => this.move(id, order, journal))
          .then(
            (moved) => outcome.moved.push(moved),
            (error: unknown) => outcome.left.push({ ticket: id, reason: getErrorMessage(error) }),
          );
      }
      return outcome;
    });
  }

  private named(name: string): DeviceRow {
    const all = this.list();
    const row = all.find((one) => one.name === name);
    if (row) return row;
    const known = all.length > 0 ? `The devices are ${all.map((one) => one.name).join(", ")}.` : "There are none.";
    throw new UserError(`There is no device "${toOneLine(name, 130)}". ${known}`);
  }

  private check({ device, to, fromResults }: RetireDeviceRequest): void {
    const target = to === undefined ? undefined : this.named(to);
    if (target && (!target.online || target.retired || to === device))
      throw new UserError(
        `Tickets can move only to another device that is online and not retired, which ${to} is not.`,
      );
    const { devices } = this.parts;
    if (devices.isConnected(device) || fromResults || !devices.listTicketsOn(device).some(({ worktree }) => worktree))
      return;
    throw new UserError(
      `${device} is offline, and has its tickets' files. Start it and try again, or add --from-results: each ticket then goes on from its latest result, without the work that came after.`,
    );
  }

  private async move(
    id: string,
    { device, to, fromResults }: RetireDeviceRequest,
    journal: Journal,
  ): Promise<MovedTicket> {
    const { view, devices } = this.parts;
    // A start that was decided before the move began has reached the view after this.
    const ticket = await journal.commit((transaction) => transaction.view.tickets.get(id));
    if (ticket.status === "running")
      throw new UserError("It is running. Wait for it or stop it, then retire the device again.");
    const target = devices.rankDevicesFor(ticket).find((name) => name === (to ?? name));
    const [old, ask] = [devices.findCaller(device), devices.findCaller(target ?? null)];
    if (!target || !ask)
      throw new UserError(
        `${to === undefined ? "No other device that is online takes" : `${to} takes no`} tickets from ${ticket.requester}. Add them to superagent.device.people on a device, then retire this one again.`,
      );
    if (!old && !fromResults && ticket.worktree) throw new UserError(`${device} has gone offline.`);
    const source = old ? await takeFromDevice(old, id) : await this.latestResult(ticket);
    const { branch, files } = source;
    const bases = [branch?.base, ticket.base].flatMap((base) => (base?.kind === "commit" ? base.commit : []));
    const want = [...(branch ? [branch.tip] : []), ...bases, ...ticket.bases];
    await ask("unpack", { ticket: id, pack: await source.pack(want, await ask("recent", {})) });
    const worktree = branch && (await ask("adopt", { ticket: id, requester: ticket.requester, ...branch }));
    await journal.commit((transaction) => {
      if (transaction.view.tickets.get(id).closure) return;
      transaction.emit({ type: "ticket.placed", ticket: id, device: target });
      if (worktree) transaction.emit({ type: "ticket.prepared", ticket: id, worktree });
    });
    const isClosed = view.tickets.get(id).device !== target;
    // What cannot be deleted now shows under disk use.
    await (isClosed ? ask : old)?.("remove", {
      ticket: id,
      branch: devices.isTicketErased(id) ? "delete" : "archive",
    }).catch(() => undefined);
    if (isClosed) throw new UserError("It has been closed meanwhile.");
    return { ticket: id, to: target, files };
  }

  private async latestResult({ id, worktree }: Ticket): Promise<MoveSource> {
    const { view, copies, objects } = this.parts;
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

async function takeFromDevice(ask: DeviceCaller, ticket: string): Promise<MoveSource> {
  const branch = await ask("branchOf", { ticket });
  return { files: "all", branch, pack: (want, have) => ask("pack", { ticket, want, have }) };
}
