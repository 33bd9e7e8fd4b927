import { isPicture } from "../../../domain/messages/attachment";
import type { IncomingMessage, SenderPolicy } from "../../../domain/messages/channel";
import { removeQuotedText } from "../../../domain/messages/mentions";
import {
  MAX_MESSAGE_LENGTH,
  type RemoteChannel,
  type Trigger,
  type TriggerMetadata,
} from "../../../domain/messages/trigger";
import { needId } from "../../../domain/tickets/need";
import { maskSecrets } from "../../../lib/redaction";
import { joinParagraphs, truncateMiddle } from "../../../lib/text";
import type { BlobStore } from "../../../ports/blob-store";
import type { Clock } from "../../../ports/clock";
import type { Journal, Transaction } from "../../../store/journal";
import { digestMessageText, listMessageVersions, triggerKeyIfNew } from "../../../store/message-versions";
import type { View } from "../../../store/view";
import { NEW_TICKET_COMMAND } from "../create-ticket";
import { ignoreTrigger } from "../ignore-or-hold";
import { storeValidAttachments } from "./attachments";
import { findTicketToResume, screenMessage } from "./screening";
import { identifySender } from "./senders";

const MAX_BACKGROUND_CHARS = 20_000;

interface ChannelIntakeDeps {
  journal: Journal;
  attachments: BlobStore;
  clock: Clock;
  policy: () => SenderPolicy;
  secrets: () => string[];
  /** Whether the Workers' model accepts pictures. */
  seesPictures: () => Promise<boolean>;
}

/** Stores a message from a remote channel as a trigger, and screens it in the same record. */
export async function receiveChannelMessage(
  deps: ChannelIntakeDeps,
  channel: RemoteChannel,
  message: IncomingMessage,
): Promise<void> {
  const [policy, secrets] = [deps.policy(), deps.secrets()];
  const { attachments, problems } = await storeValidAttachments(deps.attachments, message.uploads ?? [], secrets);
  const hasUnseenPictures = attachments.some(isPicture) && !(await deps.seesPictures());
  const text = truncateMiddle(maskSecrets(message.text, secrets), MAX_MESSAGE_LENGTH, "[…]");
  const wholeBackground = joinParagraphs(...problems, message.background);
  const background = truncateMiddle(maskSecrets(wholeBackground, secrets), MAX_BACKGROUND_CHARS, "[…]") || undefined;
  await deps.journal.commit((transaction) => {
    const { view } = transaction;
    const key = triggerKeyIfNew(view, channel, message);
    if (key === undefined) return;
    const earlierVersions = key === message.key ? [] : listMessageVersions(view, { channel, key });
    const metadata = markAsEdit(view, buildMetadata(view, policy, channel, { ...message, key }), earlierVersions);
    if (attachments.length > 0) metadata.attachments = attachments;
    if (hasUnseenPictures) metadata.picturesUnseen = true;
    if (message.editor === undefined && !metadata.overheard)
      for (const version of earlierVersions) dropSupersededVersion(transaction, version);
    transaction.emit({ type: "trigger.stored", envelope: metadata, text, background });
    screenMessage(transaction, view.triggers.get(metadata.id), message, deps.clock.now());
  });
}

function buildMetadata(
  view: View,
  policy: SenderPolicy,
  channel: RemoteChannel,
  message: IncomingMessage,
): TriggerMetadata {
  const { key, place, thread, spot, url, confidential, issue, pull, text, written, editedAt } = message;
  const { from, sender } = identifySender(view, policy, message);
  const tickets = view.tickets.inThread(thread);
  const reviewedTicket = tickets.findLast(
    ({ closure, publishing }) => message.review && !closure && publishing?.pushed,
  );
  const isOwnThread = tickets.some(({ requester, silent }) => requester === from && !silent);
  const isAddressed = ((message.addressed || isOwnThread) && removeQuotedText(text) !== "") || Boolean(reviewedTicket);
  const ticket = ((isAddressed ? findTicketToResume(view, message) : undefined) ?? reviewedTicket)?.id;
  const asksForNewTicket = isAddressed && NEW_TICKET_COMMAND.test(text);
  return {
    ...{ id: view.nextTriggerId, channel, key, place, thread, spot, url, confidential, issue, pull, from, sender },
    ...(written !== undefined && { digest: digestMessageText(written), editedAt }),
    directive: asksForNewTicket ? { action: "accept" } : ticket ? { action: "attach", ticket } : message.directive,
    overheard: !isAddressed,
    investigable: !isAddressed && policy.investigate.some((listed) => listed.toLowerCase() === place.toLowerCase()),
    feedback: reviewedTicket !== undefined && !asksForNewTicket,
  };
}

/**
 * Sends an edit to the ticket that has an earlier version of its message. If there are several such tickets, or the
 * ticket is closed, the Router decides. If there is none, the edit is routed as the message would have been.
 */
function markAsEdit(view: View, metadata: TriggerMetadata, earlierVersions: Trigger[]): TriggerMetadata {
  const evaluations = earlierVersions.flatMap(({ id }) => view.evaluations.current(id));
  const deliveries = evaluations.filter(({ action }) => action === "accept" || action === "attach");
  const editedTrigger = deliveries.at(-1)?.trigger ?? earlierVersions.at(-1)?.id;
  if (editedTrigger === undefined) return metadata;
  const edit = { ...metadata, edit: { of: editedTrigger }, investigable: false };
  const tickets = [...new Set(deliveries.flatMap(({ ticket }) => ticket ?? []))].map((id) => view.tickets.get(id));
  const [ticket, ...others] = tickets.filter(({ silent }) => !silent);
  if (!ticket || metadata.feedback) return edit;
  const isClear = others.length === 0 && !ticket.closure;
  return { ...edit, directive: isClear ? { action: "attach", ticket: ticket.id } : undefined, overheard: false };
}

/** Drops an old version of a message that is still undecided, unless later messages of its thread wait behind it. */
function dropSupersededVersion(transaction: Transaction, trigger: Trigger): void {
  const { view } = transaction;
  if (trigger.status === "evaluated" || view.evaluations.current(trigger.id).length > 0) return;
  if (trigger.status === "held") transaction.emit({ type: "need.met", need: needId.routing(trigger.id) });
  else if (view.triggers.newestStoredInThread(trigger.thread)?.id !== trigger.id) return;
  ignoreTrigger(transaction, trigger, "Its sender edited it before it was decided, and the edit takes its place.");
}
