import type { Trigger } from "../../domain/messages/trigger";
import type { Ticket } from "../../domain/tickets/ticket";
import type { View } from "../../store/view";

const MAX_MENTIONS = 20;
const ISSUE_OR_PULL_NUMBER =
  /(?<=[#＃!]|\/(?:pull|issues|merge_requests)\/|\b(?:issue|pull request|merge request|PR|MR)[ -])\d+/gi;
/** A forge's thread, or one that a person has named after an issue, such as `issue-142`. */
const NUMBERED_THREAD = /(?:[#!]|\b(?:issues?|pull|pr|mr)[-_ /:]?)\d+$/i;

/** The tickets that a text names by the start of an id, as a branch's name does too. */
export function ticketsMentionedById(view: View, text: string): Ticket[] {
  const words = new Set(text.match(/\b[0-9a-f]{4,12}\b/gi));
  return [...words].slice(0, MAX_MENTIONS).flatMap((word) => {
    const tickets = view.tickets.withPrefix(word);
    return tickets.length === 1 ? tickets : [];
  });
}

/** Those whose issue or pull request a text names, by its number or its address. */
export function ticketsMentionedByNumber(view: View, text: string): Ticket[] {
  const numbers = new Set(text.match(ISSUE_OR_PULL_NUMBER));
  return [...numbers].slice(0, MAX_MENTIONS).flatMap((number) =>
    view.subscriptions
      .newestWithThreadEndingIn(number)
      .filter(({ thread }) => NUMBERED_THREAD.test(thread))
      .slice(0, 3)
      .map(({ ticket }) => view.tickets.get(ticket)),
  );
}

/** Whether the program can see a reason, other than the topic, for this message to concern this ticket. */
export function isLinkedToTicket(view: View, trigger: Trigger, ticket: Ticket): boolean {
  return (
    ticket.threads.includes(trigger.thread) ||
    ticket.requester === trigger.from ||
    ticket.place === trigger.place ||
    [...ticketsMentionedById(view, trigger.text), ...ticketsMentionedByNumber(view, trigger.text)].some(
      ({ id }) => id === ticket.id,
    )
  );
}
