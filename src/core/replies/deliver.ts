import { type Channel, outlookOf } from "../../domain/channel";
import type { Event } from "../../domain/event";
import { messageOf } from "../../domain/refusal";
import type { Reply } from "../../domain/reply";
import { mask } from "../../domain/secrets";
import { isBusy, type Ticket } from "../../domain/ticket";
import { move } from "../../domain/ticket-events";
import { BOARD, type RemoteChannel } from "../../domain/trigger";
import type { View } from "../../store/view";
import { compose } from "./density";
import { type ProgressParts, reasonToKeepQuiet } from "./progress";

const TAKEN = "Another install of Superagent has taken this thread.";

export interface DeliveryParts extends ProgressParts {
  secrets: () => string[];
}

/** For each connection, the threads whose last attempt has failed. */
const failing = new WeakMap<Channel, Set<string>>();

/** Sends a channel's replies, each thread's in order. Rejects while its service is down, and they stay in the outbox. */
export async function deliver(
  parts: DeliveryParts,
  name: RemoteChannel,
  channel: Channel,
  signal: AbortSignal,
): Promise<void> {
  const { journal } = parts;
  const stuck = failing.get(channel) ?? new Set<string>();
  failing.set(channel, stuck);
  // Addresses that always fail must not hold up the other threads, so each is tried last, and once in a round.
  const failed = new Map<string, unknown>();
  const next = (): Reply | undefined =>
    nextReply(journal.view, name, stuck) ?? nextReply(journal.view, name, failed.keys());
  for (let reply; (reply = next());) {
    signal.throwIfAborted();
    try {
      const events = await send(parts, channel, reply, signal);
      await journal.commitWhenPossible((transaction) => transaction.emit(...events(transaction.view)), signal);
      stuck.delete(reply.thread);
    } catch (error) {
      failed.set(reply.thread, error);
      stuck.add(reply.thread);
    }
  }
  if (failed.size > 0) throw [...failed.values()].at(-1);
}

function nextReply(view: View, name: RemoteChannel, skipped: Iterable<string>): Reply | undefined {
  for (const threads = [...skipped]; ;) {
    const reply = view.replies.oldestUndelivered(name, threads);
    if (!reply || !awaitsLink(view, reply)) return reply;
    threads.push(reply.thread);
  }
}

/**
 * A result waits for the first attempt to push it, so that it can hold the link. While its own forge is down it could
 * not be posted anyway, so there it waits for the next attempt too.
 */
function awaitsLink(view: View, { channel, ticket: id, evidence }: Reply): boolean {
  const ticket = evidence && view.tickets.find(id ?? "");
  if (!ticket || (ticket.status !== "done" && !isBusy(ticket))) return false;
  return view.awaitsPublishing(ticket) || ticket.publishing?.forgeDown === channel;
}

async function send(
  parts: DeliveryParts,
  channel: Channel,
  reply: Reply,
  signal: AbortSignal,
): Promise<(view: View) => Event[]> {
  const { view } = parts.journal;
  const { id, thread, spot, at, kind } = reply;
  const ticket = view.tickets.find(reply.ticket ?? "");
  const withheld = (reason: string): Event => ({ type: "reply.withheld", reply: id, reason });
  const needless =
    kind === "progress" && ticket ? await reasonToKeepQuiet(parts, reply, ticket, signal) : repeated(view, reply);
  if (needless !== undefined) return () => [withheld(needless)];
  const text = mask(compose(reply, ticket), parts.secrets());
  const claim = kind === "ack" && ticket !== undefined && !placedByPerson(view, ticket);
  try {
    const outcome = await channel.send?.({ install: view.install, id, thread, spot, at, text, claim });
    if (outcome !== "taken") return () => [{ type: "reply.delivered", reply: id }];
    return (now) => [withheld(TAKEN), ...giveWay(now.tickets.get(ticket?.id ?? ""))];
  } catch (error) {
    if (!outlookOf(error).final) throw error;
    const reason = mask(`A reply could not be sent to ${thread}. ${messageOf(error)}`, parts.secrets());
    const utterance = { kind: "notice", ticket: reply.ticket, text: reason } as const;
    return () => [withheld(reason), { type: "reply.queued", to: BOARD, utterance }];
  }
}

function repeated(view: View, reply: Reply): string | undefined {
  const { kind, text, ticket } = reply;
  const last = view.replies.previousExceptProgress(reply);
  return kind === "notice" && ticket && last?.text === text ? "The thread has just been told that." : undefined;
}

function placedByPerson(view: View, { trigger }: Ticket): boolean {
  return view.evaluations.current(trigger).some(({ by }) => by === "human");
}

/** It has been gated, so it has no files yet. */
function giveWay(ticket: Ticket): Event[] {
  if (ticket.closure) return [];
  return [
    { type: "ticket.closed", ticket: ticket.id, closure: { how: "discarded" } },
    ...move({ ...ticket, status: "waiting" }, "close", TAKEN),
  ];
}
