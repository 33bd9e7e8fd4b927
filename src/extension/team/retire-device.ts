import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import type { DeviceRow, RetireDeviceRequest, RetireDeviceResult } from "../../domain/team";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { withProgress } from "../ui/dialogs";
import { t } from "../ui/l10n";

/** Asks for a device, and retires it or takes it back into use. */
export async function askToRetireDevice(client: ApiClient): Promise<void> {
  const devices = await client.call("devices", {});
  if (devices.length === 0) throw new UserError(t("The hub has no device."));
  const picked = await vscode.window.showQuickPick(devices.map(toDeviceItem), { title: t("Retire a Device") });
  const request = picked && (await confirmRetirement(picked.row, devices));
  if (!request) return;
  const outcome = await withProgress(t("Moving tickets…"), () => client.call("retire", request));
  const { device, retired } = outcome;
  const title = retired
    ? t("{0} is retired, and takes no new tickets.", device)
    : t("{0} takes new tickets again.", device);
  const detail = describeRetirement(outcome);
  void vscode.window.showInformationMessage(title, { modal: detail !== "", detail });
}

function toDeviceItem(row: DeviceRow): vscode.QuickPickItem & { row: DeviceRow } {
  const state = row.online ? t("online") : t("offline");
  const facts = [state, row.retired && t("retired"), t("Open tickets: {0}", row.tickets.length)];
  return { row, label: row.name, description: facts.filter(Boolean).join(" · ") };
}

async function confirmRetirement(
  { name: device, online, retired, tickets }: DeviceRow,
  devices: DeviceRow[],
): Promise<RetireDeviceRequest | undefined> {
  const [retire, undo] = [t("Retire"), t("Use It Again")];
  const caution = t("The device is offline, so each ticket continues from its latest result, without any later work.");
  const detail = [
    t("The device will take no new tickets, and its open tickets will move. Files that git ignores do not move."),
    ...(!online && tickets.length > 0 ? [caution] : []),
    "",
    ...tickets.map(({ id, title }) => `${shortId(id)}  ${toOneLine(title, 80)}`),
  ].join("\n");
  const choices = retired ? [retire, undo] : [retire];
  const choice = await vscode.window.showWarningMessage(t("Retire {0}?", device), { modal: true, detail }, ...choices);
  if (choice !== retire) return choice === undo ? { device, undo: true } : undefined;
  const request = { device, fromResults: !online };
  const others = devices.filter((other) => other.online && !other.retired && other.name !== device);
  if (tickets.length === 0 || others.length < 2) return request;
  const automatic = { label: t("Automatic: the device that takes each requester's new tickets"), row: undefined };
  const title = t("Move Its Tickets to Another Device");
  const target = await vscode.window.showQuickPick([automatic, ...others.map(toDeviceItem)], { title });
  return target && { ...request, to: target.row?.name };
}

function describeRetirement({ moved, left }: RetireDeviceResult): string {
  return [
    ...moved.map(({ ticket, to, files }) =>
      files === "none"
        ? t("Ticket {0} has moved to {1} without its files, since it has no result.", shortId(ticket), to)
        : t("Ticket {0} has moved to {1}.", shortId(ticket), to),
    ),
    ...left.map(({ ticket, reason }) => `${t("Ticket {0} was not moved.", shortId(ticket))} ${reason}`),
  ].join("\n");
}
