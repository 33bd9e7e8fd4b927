import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import type { DeviceRow, RetireDeviceRequest, RetireDeviceResult } from "../../domain/team";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { t } from "../ui/l10n";

/** Asks for a device, and retires it or takes it back into use. */
export async function askToRetireDevice(client: ApiClient): Promise<void> {
  const all = await client.call("devices", {});
  if (all.length === 0) throw new UserError(t("The hub has no device."));
  const picked = await vscode.window.showQuickPick(all.map(toDeviceItem), { title: t("Retire a Device") });
  const order = picked && (await confirmRetirement(picked.row, all));
  if (!order) return;
  const outcome = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: t("Moving tickets…") },
    () => client.call("retire", order),
  );
  const { device, retired } = outcome;
  const title = retired
    ? t("{0} is retired, and takes no new tickets.", device)
    : t("{0} takes new tickets again.", device);
  const detail = describeRetirement(outcome);
  void vscode.window.showInformationMessage(title, { modal: detail !== "", detail });
}

function toDeviceItem(row: DeviceRow): vscode.QuickPickItem & { row: DeviceRow } {
  const facts = [
    row.online ? t("online") : t("offline"),
    row.retired && t("retired"),
    t("Open tickets: {0}", row.tickets.length),
  ];
  return { row, label: row.name, description: facts.filter(Boolean).join(" · ") };
}

async function confirmRetirement(
  { name: device, online, retired, tickets }: DeviceRow,
  all: DeviceRow[],
): Promise<RetireDeviceRequest | undefined> {
  const [retire, undo] = [t("Retire"), t("Use It Again")];
  const detail = [
    t(
      "The device will take no new tickets, and its open tickets will move to other devices. Files that git ignores do not move.",
    ),
    ...(online || tickets.length === 0
      ? []
      : [
          t(
            "The device is offline, so each ticket will continue from its latest result. Work done after that result does not move.",
          ),
        ]),
    "",
    ...tickets.map(({ id, title }) => `${shortId(id)}  ${toOneLine(title, 80)}`),
  ].join("\n");
  const choices = retired ? [retire, undo] : [retire];
  const choice = await vscode.window.showWarningMessage(t("Retire {0}?", device), { modal: true, detail }, ...choices);
  if (choice !== retire) return choice === undo ? { device, undo: true } : undefined;
  const order = { device, fromResults: !online };
  const others = all.filter((one) => one.online && !one.retired && one.name !== device);
  if (tickets.length === 0 || others.length < 2) return order;
  const target = await vscode.window.showQuickPick(
    [
      { label: t("Automatic: the device that takes each requester's new tickets"), row: undefined },
      ...others.map(toDeviceItem),
    ],
    { title: t("Move Its Tickets to Another Device") },
  );
  return target && { ...order, to: target.row?.name };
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
