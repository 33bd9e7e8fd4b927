import type { Objects } from "../../adapters/device/objects";
import type { DeviceAdmin } from "../../core/team/api";
import type { DeviceRow, Retirement, RetireOrder } from "../../domain/devices";
import { messageOf, Refusal } from "../../domain/refusal";
import { oneLine } from "../../domain/text";
import { shortId, type Ticket } from "../../domain/ticket";
import { turns } from "../../domain/turns";
import type { Base } from "../../domain/worktree";
import type { Journal } from "../../store/journal";
import type { View } from "../../store/view";
import type { AskDevice, Devices } from "./devices";
import type { ResultCopies } from "./result-copies";

type Moved = Retirement["moved"][number];

/** A ticket's branch on its way to another device. */
interface Source {
  files: Moved["files"];
  branch?: { base: Base; tip: string };
  /** In base64. */
  pack(want: string[], have: string[]): Promise<string>;
}

export interface RetirementParts {
  view: View;
  devices: Devices;
  copies: ResultCopies;
  /** Of the hub's own clone. */
  objects: Objects;
}

/** Lists a team's devices, retires them and moves their tickets. Giving an order again moves what was left. */
export class DeviceRetirement implements DeviceAdmin {
  private readonly inTurn = turns();

  constructor(private readonly parts: RetirementParts) {}

  list(): DeviceRow[] {
    const { view, devices } = this.parts;
    const holders = view.tickets.notClosed().flatMap(({ device }) => device || []);
    const retired = view.retiredDevices.all().map(({ id }) => id);
    return [...new Set([...devices.names(), ...holders, ...retired])].sort().map((name) => ({
      name,
      online: devices.isPresent(name),
      retired: retired.includes(name),
      tickets: devices.ticketsOn(name).map(({ id, title, status }) => ({ id, title, status })),
    }));
  }

  retire(order: RetireOrder, journal: Journal): Promise<Retirement> {
    return this.inTurn(async () => {
      const { devices } = this.parts;
      const { device, undo } = order;
      const { retired } = this.named(device);
      const outcome: Retirement = { device, retired: !undo, moved: [], left: [] };
      if (!undo) this.check(order);
      if (retired !== outcome.retired)
        await journal.commit((transaction) => transaction.emit({ type: "device.retired", device, retired: !undo }));
      for (const { id } of undo ? [] : devices.ticketsOn(device)) {
        await devices
          .whileMoving(id, () => this.move(id, order, journal))
          .then(
            (moved) => outcome.moved.push(moved),
            (error: unknown) => outcome.left.push({ ticket: id, reason: messageOf(error) }),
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
    throw new Refusal(`There is no device "${oneLine(name, 130)}". ${known}`);
  }

  private check({ device, to, fromResults }: RetireOrder): void {
    const target = to === undefined ? undefined : this.named(to);
    if (target && (!target.online || target.retired || to === device))
      throw new Refusal(`Tickets can move only to another device that is online and not retired, which ${to} is not.`);
    const { devices } = this.parts;
    if (devices.isPresent(device) || fromResults || !devices.ticketsOn(device).some(({ worktree }) => worktree)) return;
    throw new Refusal(
      `${device} is offline, and has its tickets' files. Start it and try again, or add --from-results: each ticket then goes on from its latest result, without the work that came after.`,
    );
  }

  private async move(id: string, { device, to, fromResults }: RetireOrder, journal: Journal): Promise<Moved> {
    const { view, devices } = this.parts;
    // A start that was decided before the move began has reached the view after this.
    const ticket = await journal.commit((transaction) => transaction.view.tickets.get(id));
    if (ticket.status === "running")
      throw new Refusal("It is running. Wait for it or stop it, then retire the device again.");
    const target = devices.takersOf(ticket).find((name) => name === (to ?? name));
    const [old, ask] = [devices.connectionTo(device), devices.connectionTo(target ?? null)];
    if (!target || !ask)
      throw new Refusal(
        `${to === undefined ? "No other device that is online takes" : `${to} takes no`} tickets from ${ticket.requester}. Add them to superagent.device.people on a device, then retire this one again.`,
      );
    if (!old && !fromResults && ticket.worktree) throw new Refusal(`${device} has gone offline.`);
    const source = old ? await onDevice(old, id) : await this.latestResult(ticket);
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
    await (isClosed ? ask : old)?.("remove", { ticket: id, branch: devices.isErased(id) ? "delete" : "archive" }).catch(
      () => undefined,
    );
    if (isClosed) throw new Refusal("It has been closed meanwhile.");
    return { ticket: id, to: target, files };
  }

  private async latestResult({ id, worktree }: Ticket): Promise<Source> {
    const { view, copies, objects } = this.parts;
    const pack: Source["pack"] = async (want, have) => (await objects.pack(want, have)).toString("base64");
    const result = view.results.latest(id);
    if (!result) return { files: worktree ? "none" : "all", pack };
    if (await copies.restore(result))
      return { files: "result", branch: { base: result.base, tip: result.evidence.commit }, pack };
    throw new Refusal(
      `The hub has no copy of its latest result. Start its device and try again, or run \`superagent discard ${shortId(id)}\`.`,
    );
  }
}

async function onDevice(ask: AskDevice, ticket: string): Promise<Source> {
  const branch = await ask("branchOf", { ticket });
  return { files: "all", branch, pack: (want, have) => ask("pack", { ticket, want, have }) };
}
