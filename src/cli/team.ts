import type { Command } from "commander";
import type { Client } from "../api/table";
import type { RetireOrder, Retirement } from "../domain/devices";
import { count, oneLine } from "../domain/text";
import { shortId } from "../domain/ticket";
import { EXIT } from "../host/terminal";
import type { Shown } from "./lists";
import { table } from "./output";
import { time } from "./shapes";

export type RetireOptions = Omit<RetireOrder, "device">;

type Recording = (
  usage: string,
  description: string,
  act: (client: Client, argument: string, options: RetireOptions) => Promise<Shown>,
) => Command;

export function addTeamCommands(recording: Recording): void {
  recording(
    "decisions [id]",
    "list who has stopped, allowed, merged or discarded what, or that of one ticket",
    decisions,
  );
  recording("devices", "list a hub's devices, with their open tickets", devices);
  recording("retire <device>", "give a device no new tickets, and move its open ones to other devices", retire)
    .option("--to <device>", "to this one (default: where a new ticket of the requester would go)")
    .option("--from-results", "if it is offline, go on from each ticket's latest result, without later work")
    .option("--undo", "let it take new tickets again");
}

async function decisions(client: Client, ticket: string): Promise<Shown> {
  const rows = await client.call("decisions", { ticket: ticket || undefined });
  const cells = rows.map((row) => [
    time(row.at),
    row.by,
    row.action,
    row.ticket ? shortId(row.ticket) : "-",
    oneLine(row.subject ?? "-", 100),
  ]);
  return {
    json: rows.map((row) => ({ ...row, at: time(row.at) })),
    text: rows.length > 0 ? table(["TIME", "BY", "ACTION", "TICKET", "SUBJECT"], cells) : "There are none.",
  };
}

async function devices(client: Client): Promise<Shown> {
  const rows = await client.call("devices", {});
  const lines = rows.flatMap(({ name, online, retired, tickets }) => [
    `${name}  ${online ? "online" : "offline"}${retired ? ", retired" : ""}  ${count(tickets.length, "open ticket")}`,
    ...tickets.map(({ id, status, title }) => `  ${shortId(id)}  ${status.padEnd(7)}  ${oneLine(title, 80)}`),
  ]);
  return { json: rows, text: lines.join("\n") || "There are none. `superagent device` starts one." };
}

const ARRIVED: Record<Retirement["moved"][number]["files"], string> = {
  all: "",
  result: ", as it was at its latest result",
  none: ", without its files, since it has no result",
};

async function retire(client: Client, device: string, { to, fromResults, undo }: RetireOptions): Promise<Shown> {
  const outcome = await client.call("retire", { device, to, fromResults, undo });
  if (outcome.left.length > 0) process.exitCode = EXIT.failed;
  const lines = [
    outcome.retired ? `${device} is retired, and takes no new tickets.` : `${device} takes new tickets again.`,
    ...outcome.moved.map((one) => `  ${shortId(one.ticket)} has moved to ${one.to}${ARRIVED[one.files]}.`),
    ...outcome.left.map(({ ticket, reason }) => `  ${shortId(ticket)} stays. ${reason}`),
  ];
  return { json: outcome, text: lines.join("\n") };
}
