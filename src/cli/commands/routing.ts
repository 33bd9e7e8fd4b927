import type { MethodOutput } from "../../api/methods";
import { listAllRows } from "../../client/paging";
import { LOCAL_USER, type ManualRouting } from "../../domain/messages/trigger";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import type { CliApiHandler } from "../command";
import { evaluationToJson, replyToJson, triggerToJson } from "../json";
import { formatTicketCell, toTableOutput } from "../output";

export const handleTriggers: CliApiHandler = async ({ client }) => {
  const toJson = (row: MethodOutput<"triggers">["rows"][number]): object => ({
    ...triggerToJson(row),
    decisions: row.decisions?.map(evaluationToJson),
  });
  return toTableOutput(await listAllRows(client, "triggers"), toJson, {
    ID: ({ id }) => id,
    STATUS: ({ status }) => status,
    OUTCOME: ({ decisions = [] }) =>
      decisions.map(({ action, ticket }) => (ticket ? `${action} ${shortId(ticket)}` : action)).join(", ") || "-",
    THREAD: ({ thread }) => thread,
    TEXT: ({ text }) => text,
  });
};

export const handleEvaluations: CliApiHandler = async ({ client }) => {
  const evaluations = (await listAllRows(client, "evaluations")).filter(({ current }) => current);
  return toTableOutput(evaluations, evaluationToJson, {
    TRIGGER: ({ trigger }) => trigger,
    ACTION: ({ action }) => action,
    BY: ({ by, person = LOCAL_USER }) => (person === LOCAL_USER ? by : person),
    TICKET: formatTicketCell,
    REASON: ({ reason }) => reason,
  });
};

export const handleReplies: CliApiHandler = async ({ client }) =>
  toTableOutput(await listAllRows(client, "replies"), replyToJson, {
    TICKET: formatTicketCell,
    KIND: ({ kind }) => kind,
    THREAD: ({ thread }) => thread,
    TEXT: ({ text }) => text,
  });

export const handleWithdraw: CliApiHandler = async ({ client }, trigger) => {
  const [id] = await client.call("withdraw", { trigger });
  return { json: { withdrawn: id }, text: `Trigger ${id} is withdrawn.` };
};

export function createPauseHandler(paused: boolean): CliApiHandler {
  return async ({ client }) => {
    await client.call("pause", { paused });
    const text = paused ? "Routing is paused. New messages are stored, and tickets keep running." : "Routing is on.";
    return { json: { paused }, text };
  };
}

type PlaceFlags = { new?: boolean; ticket?: string; ignore?: boolean; retry?: boolean; only?: string };

/** Routes a trigger by hand, and reports what has become of each ticket that an overruled decision was about. */
export const handlePlace: CliApiHandler<PlaceFlags> = async ({ client, flags }, trigger) => {
  const placement = parsePlacement(flags);
  const only = flags.only === undefined ? undefined : (await client.call("ticket", { ticket: flags.only })).id;
  const { evaluations } = await client.call("outcome", { trigger });
  const overruled = evaluations.filter(({ ticket }) => !only || ticket === only);
  if (only && overruled.length === 0)
    throw new UserError(`No decision on ${trigger} is about ticket ${shortId(only)}. See \`superagent evaluations\`.`);
  await client.call("place", { trigger, placement, evaluation: only ? overruled[0]?.id : undefined });

  const { id, status } = (await client.call("outcome", { trigger })).trigger;
  const affected = await Promise.all(
    overruled.flatMap(({ action, ticket }) => (ticket && action !== "ignore" ? client.call("ticket", { ticket }) : [])),
  );
  const tickets = affected.map((ticket) => ({ id: ticket.id, status: ticket.stopping ? "stopped" : ticket.status }));
  const lines = tickets.map((ticket) => `Ticket ${shortId(ticket.id)} is ${ticket.status}.`);
  return {
    json: { trigger: id, status, ...(tickets.length > 0 && { tickets }) },
    text: [`Trigger ${id} is ${status}.`, ...lines].join("\n"),
  };
};

function parsePlacement(flags: PlaceFlags): ManualRouting {
  const placements: (ManualRouting | false | undefined)[] = [
    flags.new && { action: "accept" },
    flags.ticket !== undefined && { action: "attach", ticket: flags.ticket },
    flags.ignore && { action: "ignore" },
    flags.retry && { action: "retry" },
  ];
  const [placement, ...others] = placements.filter(Boolean);
  if (placement && others.length === 0) return placement;
  throw new UserError("Give exactly one of --new, --ticket, --ignore and --retry.");
}
