import { listPictures } from "../../domain/browser/pictures";
import type { JournalEvent } from "../../domain/event";
import type { Attachment } from "../../domain/messages/attachment";
import { BOARD_ADDRESS, type RemoteChannel } from "../../domain/messages/trigger";
import type { Reply } from "../../domain/replies/reply";
import { isBusy, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket } from "../../domain/tickets/ticket-events";
import { getErrorMessage } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";
import type { BlobStore } from "../../ports/blob-store";
import { type Channel, getRetryOutlook, type OutgoingPicture } from "../../ports/channel";
import type { View } from "../../store/view";
import { formatChannelReply } from "./format-reply";
import { type ProgressFilterDeps, reasonToWithholdProgress } from "./progress-filter";

const THREAD_TAKEN = "Another install of Superagent has taken this thread.";

export interface ReplySenderDeps extends ProgressFilterDeps {
  secrets: () => string[];
  attachments: BlobStore;
}

/** For each connection, the threads to which the last attempt to send has failed. */
const failingThreadsByChannel = new WeakMap<Channel, Set<string>>();

/** Sends a channel's replies, each thread's in order. Rejects if any needs a retry, and leaves it in the outbox. */
export async function sendReplies(
  deps: ReplySenderDeps,
  name: RemoteChannel,
  channel: Channel,
  signal: AbortSignal,
): Promise<void> {
  const { journal } = deps;
  const failingThreads = failingThreadsByChannel.get(channel) ?? new Set<string>();
  failingThreadsByChannel.set(channel, failingThreads);
  // A thread that always fails must not hold up the others, so it is tried last, and only once in each call.
  const errorByThread = new Map<string, unknown>();
  const next = (): Reply | undefined =>
    nextReply(journal.view, name, failingThreads) ?? nextReply(journal.view, name, errorByThread.keys());
  for (let reply = next(); reply; reply = next()) {
    signal.throwIfAborted();
    try {
      const events = await sendReply(deps, channel, reply, signal);
      await journal.commitWithRetry(({ view, emit }) => emit(...events(view)), signal);
      failingThreads.delete(reply.thread);
    } catch (error) {
      errorByThread.set(reply.thread, error);
      failingThreads.add(reply.thread);
    }
  }
  if (errorByThread.size > 0) throw [...errorByThread.values()].at(-1);
}

function nextReply(view: View, name: RemoteChannel, skipped: Iterable<string>): Reply | undefined {
  const skippedThreads = [...skipped];
  for (;;) {
    const reply = view.replies.oldestUndelivered(name, skippedThreads);
    if (!reply || !awaitsPullRequestLink(view, reply)) return reply;
    skippedThreads.push(reply.thread);
  }
}

/**
 * A result's reply waits for the first attempt to push, so that it can include the link. A reply to a forge that is
 * down could not be posted anyway, so it waits for the next attempt too.
 */
function awaitsPullRequestLink(view: View, { channel, ticket: id, evidence }: Reply): boolean {
  const ticket = evidence && view.tickets.find(id ?? "");
  if (!ticket || (ticket.status !== "done" && !isBusy(ticket))) return false;
  return view.awaitsPublishing(ticket) || ticket.publishing?.forgeDown === channel;
}

/** Sends or withholds one reply. Returns a function that gives the events to record, from the state at that time. */
async function sendReply(
  deps: ReplySenderDeps,
  channel: Channel,
  reply: Reply,
  signal: AbortSignal,
): Promise<(view: View) => JournalEvent[]> {
  const { view } = deps.journal;
  const { id, thread, spot, at, kind } = reply;
  const ticket = view.tickets.find(reply.ticket ?? "");
  const withheld = (reason: string): JournalEvent => ({ type: "reply.withheld", reply: id, reason });
  const reasonToWithhold =
    kind === "progress" && ticket
      ? await reasonToWithholdProgress(deps, reply, ticket, signal)
      : reasonIfRepeated(view, reply);
  if (reasonToWithhold !== undefined) return () => [withheld(reasonToWithhold)];
  const text = maskSecrets(formatChannelReply(reply, ticket), deps.secrets());
  // An acknowledgement claims its thread against other installs, unless a person chose to accept the message here.
  const claim =
    kind === "ack" &&
    ticket !== undefined &&
    view.evaluations.current(ticket.trigger).every(({ by }) => by !== "human");
  const pictures = await readNewPictures(deps, reply);
  try {
    const outcome = await channel.send?.({ install: view.install, id, thread, spot, at, text, pictures, claim });
    if (outcome !== "taken") return () => [{ type: "reply.delivered", reply: id }];
    return (latest) => [withheld(THREAD_TAKEN), ...discardForOtherInstall(latest.tickets.get(ticket?.id ?? ""))];
  } catch (error) {
    if (!getRetryOutlook(error).final) throw error;
    const reason = maskSecrets(`A reply could not be sent to ${thread}. ${getErrorMessage(error)}`, deps.secrets());
    const utterance = { kind: "notice", ticket: reply.ticket, text: reason } as const;
    return () => [withheld(reason), { type: "reply.queued", to: BOARD_ADDRESS, utterance }];
  }
}

/** An answer to a follow-up repeats its result's evidence, but the thread has those pictures already. */
async function readNewPictures({ journal, attachments }: ReplySenderDeps, reply: Reply): Promise<OutgoingPicture[]> {
  const pictures = listSendable(reply);
  if (pictures.length === 0) return [];
  const last = journal.view.replies
    .withEvidenceSince(reply.ticket ?? "", 0)
    .findLast(({ id, thread, withheld }) => id < reply.id && thread === reply.thread && withheld === undefined);
  if (JSON.stringify(last && listSendable(last)) === JSON.stringify(pictures)) return [];
  const reading = pictures.map(async ({ id, name }) => ({ name, bytes: await attachments.get(id) }));
  return (await Promise.allSettled(reading)).flatMap((read) => (read.status === "fulfilled" ? read.value : []));
}

function listSendable({ evidence }: Reply): Attachment[] {
  return listPictures(evidence?.pages?.filter(({ hasServerError }) => !hasServerError));
}

function reasonIfRepeated(view: View, reply: Reply): string | undefined {
  const { kind, text, ticket } = reply;
  const last = view.replies.previousExceptProgress(reply);
  return kind === "notice" && ticket && last?.text === text ? "The thread has just been told that." : undefined;
}

/** Only a forge answers `taken`. There a ticket starts after its acknowledgement, so it has no files to clean up. */
function discardForOtherInstall(ticket: Ticket): JournalEvent[] {
  if (ticket.closure) return [];
  return [
    { type: "ticket.closed", ticket: ticket.id, closure: { how: "discarded" } },
    ...moveTicket({ ...ticket, status: "waiting" }, "close", THREAD_TAKEN),
  ];
}
