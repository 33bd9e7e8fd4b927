import type { JournalEvent } from "../../domain/event";
import { BOARD_ADDRESS, type RemoteChannel } from "../../domain/messages/trigger";
import type { Reply } from "../../domain/replies/reply";
import { isBusy, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket } from "../../domain/tickets/ticket-events";
import { getErrorMessage } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";
import { type Channel, getRetryOutlook } from "../../ports/channel";
import type { View } from "../../store/view";
import { formatChannelReply } from "./format-reply";
import { type ProgressFilterDeps, reasonToWithholdProgress } from "./progress-filter";

const THREAD_TAKEN = "Another install of Superagent has taken this thread.";

export interface ReplySenderDeps extends ProgressFilterDeps {
  secrets: () => string[];
}

/** For each connection, the threads whose last attempt has failed. */
const failingThreadsByChannel = new WeakMap<Channel, Set<string>>();

/** Sends a channel's replies, each thread's in order. Rejects while its service is down, and they stay in the outbox. */
export async function sendReplies(
  parts: ReplySenderDeps,
  name: RemoteChannel,
  channel: Channel,
  signal: AbortSignal,
): Promise<void> {
  const { journal } = parts;
  const stuck = failingThreadsByChannel.get(channel) ?? new Set<string>();
  failingThreadsByChannel.set(channel, stuck);
  // Addresses that always fail must not hold up the other threads, so each is tried last, and once in a round.
  const failed = new Map<string, unknown>();
  const next = (): Reply | undefined =>
    nextReply(journal.view, name, stuck) ?? nextReply(journal.view, name, failed.keys());
  for (let reply; (reply = next());) {
    signal.throwIfAborted();
    try {
      const events = await sendReply(parts, channel, reply, signal);
      await journal.commitWithRetry((transaction) => transaction.emit(...events(transaction.view)), signal);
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
    if (!reply || !awaitsPullRequestLink(view, reply)) return reply;
    threads.push(reply.thread);
  }
}

/**
 * A result waits for the first attempt to push it, so that it can hold the link. While its own forge is down it could
 * not be posted anyway, so there it waits for the next attempt too.
 */
function awaitsPullRequestLink(view: View, { channel, ticket: id, evidence }: Reply): boolean {
  const ticket = evidence && view.tickets.find(id ?? "");
  if (!ticket || (ticket.status !== "done" && !isBusy(ticket))) return false;
  return view.awaitsPublishing(ticket) || ticket.publishing?.forgeDown === channel;
}

async function sendReply(
  parts: ReplySenderDeps,
  channel: Channel,
  reply: Reply,
  signal: AbortSignal,
): Promise<(view: View) => JournalEvent[]> {
  const { view } = parts.journal;
  const { id, thread, spot, at, kind } = reply;
  const ticket = view.tickets.find(reply.ticket ?? "");
  const withheld = (reason: string): JournalEvent => ({ type: "reply.withheld", reply: id, reason });
  const needless =
    kind === "progress" && ticket
      ? await reasonToWithholdProgress(parts, reply, ticket, signal)
      : reasonIfRepeated(view, reply);
  if (needless !== undefined) return () => [withheld(needless)];
  const text = maskSecrets(formatChannelReply(reply, ticket), parts.secrets());
  const claim = kind === "ack" && ticket !== undefined && !wasPlacedByPerson(view, ticket);
  try {
    const outcome = await channel.send?.({ install: view.install, id, thread, spot, at, text, claim });
    if (outcome !== "taken") return () => [{ type: "reply.delivered", reply: id }];
    return (now) => [withheld(THREAD_TAKEN), ...discardForOtherInstall(now.tickets.get(ticket?.id ?? ""))];
  } catch (error) {
    if (!getRetryOutlook(error).final) throw error;
    const reason = maskSecrets(`A reply could not be sent to ${thread}. ${getErrorMessage(error)}`, parts.secrets());
    const utterance = { kind: "notice", ticket: reply.ticket, text: reason } as const;
    return () => [withheld(reason), { type: "reply.queued", to: BOARD_ADDRESS, utterance }];
  }
}

function reasonIfRepeated(view: View, reply: Reply): string | undefined {
  const { kind, text, ticket } = reply;
  const last = view.replies.previousExceptProgress(reply);
  return kind === "notice" && ticket && last?.text === text ? "The thread has just been told that." : undefined;
}

function wasPlacedByPerson(view: View, { trigger }: Ticket): boolean {
  return view.evaluations.current(trigger).some(({ by }) => by === "human");
}

/** It has been gated, so it has no files yet. */
function discardForOtherInstall(ticket: Ticket): JournalEvent[] {
  if (ticket.closure) return [];
  return [
    { type: "ticket.closed", ticket: ticket.id, closure: { how: "discarded" } },
    ...moveTicket({ ...ticket, status: "waiting" }, "close", THREAD_TAKEN),
  ];
}
