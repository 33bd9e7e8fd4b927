import type { Command } from "commander";
import type { ApiClient } from "../../api/methods";
import { EXIT_CODES } from "../../client/command-line/terminal";
import type { RetireDeviceRequest, RetireDeviceResult } from "../../domain/team";
import { shortId } from "../../domain/tickets/ticket";
import { formatCount, toOneLine } from "../../lib/text";
import { toIsoTime } from "../json";
import { formatTable } from "../output";
import type { CliOutput } from "./tickets";

export type RetireFlags = Omit<RetireDeviceRequest, "device">;

type Recording = (
  usage: string,
  description: string,
  act: (client: ApiClient, argument: string, options: RetireFlags) => Promise<CliOutput>,
) => Command;

export function addTeamCommands(recording: Recording): void {
  recording(
    "decisions [id]",
    "list who has stopped, allowed, merged or discarded what, or that of one ticket",
    handleDecisions,
  );
  recording("devices", "list a hub's devices, with their open tickets", handleDevices);
  recording("retire <device>", "give a device no new tickets, and move its open ones to other devices", handleRetire)
    .option("--to <device>", "to this one (default: where a new ticket of the requester would go)")
    .option("--from-results", "if it is offline, go on from each ticket's latest result, without later work")
    .option("--undo", "let it take new tickets again");
}

async function handleDecisions(client: ApiClient, ticket: string): Promise<CliOutput> {
  const rows = await client.call("decisions", { ticket: ticket || undefined });
  const cells = rows.map((row) => [
    toIsoTime(row.at),
    row.by,
    row.action,
    row.ticket ? shortId(row.ticket) : "-",
    toOneLine(row.subject ?? "-", 100),
  ]);
  return {
    json: rows.map((row) => ({ ...row, at: toIsoTime(row.at) })),
    text: rows.length > 0 ? formatTable(["TIME", "BY", "ACTION", "TICKET", "SUBJECT"], cells) : "There are none.",
  };
}

async function handleDevices(client: ApiClient): Promise<CliOutput> {
  const rows = await client.call("devices", {});
  const lines = rows.flatMap(({ name, online, retired, tickets }) => [
    `${name}  ${online ? "online" : "offline"}${retired ? ", retired" : ""}  ${formatCount(tickets.length, "open ticket")}`,
    ...tickets.map(({ id, status, title }) => `  ${shortId(id)}  ${status.padEnd(7)}  ${toOneLine(title, 80)}`),
  ]);
  return { json: rows, text: lines.join("\n") || "There are none. `superagent device` starts one." };
}

const MOVED_FILES_NOTE: Record<RetireDeviceResult["moved"][number]["files"], string> = {
  all: "",
  result: ", as it was at its latest result",
  none: ", without its files, since it has no result",
};

async function handleRetire(
  client: ApiClient,
  device: string,
  { to, fromResults, undo }: RetireFlags,
): Promise<CliOutput> {
  const outcome = await client.call("retire", { device, to, fromResults, undo });
  if (outcome.left.length > 0) process.exitCode = EXIT_CODES.failed;
  const lines = [
    outcome.retired ? `${device} is retired, and takes no new tickets.` : `${device} takes new tickets again.`,
    ...outcome.moved.map((one) => `  ${shortId(one.ticket)} has moved to ${one.to}${MOVED_FILES_NOTE[one.files]}.`),
    ...outcome.left.map(({ ticket, reason }) => `  ${shortId(ticket)} stays. ${reason}`),
  ];
  return { json: outcome, text: lines.join("\n") };
}
