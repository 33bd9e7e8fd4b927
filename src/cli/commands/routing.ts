import type { ApiClient } from "../../api/methods";
import type { ManualRouting } from "../../domain/messages/trigger";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import type { CliOutput } from "./tickets";

export interface PlaceFlags {
  new?: boolean;
  ticket?: string;
  ignore?: boolean;
  retry?: boolean;
  only?: string;
}

/** Also says what has become of each ticket that an overruled decision was about. */
export async function handlePlace(client: ApiClient, trigger: string, options: PlaceFlags): Promise<CliOutput> {
  const choices: (ManualRouting | false | undefined)[] = [
    options.new && { action: "accept" },
    options.ticket !== undefined && { action: "attach", ticket: options.ticket },
    options.ignore && { action: "ignore" },
    options.retry && { action: "retry" },
  ];
  const [placement, ...others] = choices.filter(Boolean);
  if (!placement || others.length > 0)
    throw new UserError("Give exactly one of --new, --ticket, --ignore and --retry.");
  const only = options.only === undefined ? undefined : await client.call("ticket", { ticket: options.only });
  const { evaluations } = await client.call("outcome", { trigger });
  const overruled = evaluations.filter(({ ticket }) => !only || ticket === only.id);
  if (only && overruled.length === 0)
    throw new UserError(
      `No decision on ${trigger} is about ticket ${shortId(only.id)}. \`superagent evaluations\` lists the decisions.`,
    );
  await client.call("place", { trigger, placement, evaluation: only && overruled[0]?.id });
  const { id, status } = (await client.call("outcome", { trigger })).trigger;
  const tickets = await Promise.all(
    overruled.flatMap(({ action, ticket }) => (ticket && action !== "ignore" ? client.call("ticket", { ticket }) : [])),
  );
  const states = tickets.map((ticket) => ({ id: ticket.id, status: ticket.stopping ? "stopped" : ticket.status }));
  return {
    json: { trigger: id, status, ...(states.length > 0 && { tickets: states }) },
    text: [`Trigger ${id} is ${status}.`, ...states.map((one) => `Ticket ${shortId(one.id)} is ${one.status}.`)].join(
      "\n",
    ),
  };
}
