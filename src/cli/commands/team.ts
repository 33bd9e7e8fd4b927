import { EXIT_CODES } from "../../client/command-line/terminal";
import type { RetireDeviceRequest } from "../../domain/team";
import { shortId } from "../../domain/tickets/ticket";
import { formatCount, toOneLine } from "../../lib/text";
import type { CliApiHandler } from "../command";
import { toIsoTime, withIsoTime } from "../json";
import { formatTicketCell, toTableOutput } from "../output";

const FILES_NOTE = {
  all: "",
  result: ", as it was at its latest result",
  none: ", without its files, since it has no result",
};

export const handleDecisions: CliApiHandler = async ({ client }, ticket) =>
  toTableOutput(await client.call("decisions", { ticket: ticket || undefined }), withIsoTime, {
    TIME: ({ at }) => toIsoTime(at),
    BY: ({ by }) => by,
    ACTION: ({ action }) => action,
    TICKET: formatTicketCell,
    SUBJECT: ({ subject }) => subject ?? "-",
  });

export const handleDevices: CliApiHandler = async ({ client }) => {
  const devices = await client.call("devices", {});
  const lines = devices.flatMap(({ name, online, retired, tickets }) => [
    `${name}  ${online ? "online" : "offline"}${retired ? ", retired" : ""}  ${formatCount(tickets.length, "open ticket")}`,
    ...tickets.map(({ id, status, title }) => `  ${shortId(id)}  ${status.padEnd(7)}  ${toOneLine(title, 80)}`),
  ]);
  return { json: devices, text: lines.join("\n") || "There are no devices. `superagent device` starts one." };
};

export const handleRetire: CliApiHandler<Partial<RetireDeviceRequest>> = async ({ client, flags }, device) => {
  const { to, fromResults, undo } = flags;
  const result = await client.call("retire", { device, to, fromResults, undo });
  if (result.left.length > 0) process.exitCode = EXIT_CODES.failed;
  const lines = [
    result.retired ? `${device} is retired, and takes no new tickets.` : `${device} takes new tickets again.`,
    ...result.moved.map(({ ticket, to, files }) => `  ${shortId(ticket)} has moved to ${to}${FILES_NOTE[files]}.`),
    ...result.left.map(({ ticket, reason }) => `  ${shortId(ticket)} was not moved. ${reason}`),
  ];
  return { json: result, text: lines.join("\n") };
};
