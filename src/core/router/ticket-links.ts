import type { Trigger } from "../../domain/messages/trigger";
import type { Ticket } from "../../domain/tickets/ticket";
import type { View } from "../../store/view";

const MAX_MENTIONS = 20;
const ISSUE_OR_PULL_NUMBER =
  /(?<=[#＃!]|\/(?:pull|issues|merge_requests)\/|\b(?:issue|pull request|merge request|PR|MR)[ -])\d+/gi;
/** Matches a forge's thread, or a thread that a person has named after an issue, such as `issue-142`. */
const NUMBERED_THREAD = /(?:[#!]|\b(?:issues?|pull|pr|mr)[-_ /:]?)\d+$/i;

/** Returns the tickets that a text names by the start of their id, which is also part of a branch's name. */
export function ticketsMentionedById(view: View, text: string): Ticket[] {
  const words = new Set(text.match(/\b[0-9a-f]{4,12}\b/gi));
  return [...words].slice(0, MAX_MENTIONS).flatMap((word) => {
    const tickets = view.tickets.withPrefix(word);
    return tickets.length === 1 ? tickets : [];
  });
}

/** Returns the tickets that a text names by id, or by the number or URL of their issue or pull request. */
export function ticketsMentioned(view: View, text: string): Ticket[] {
  const numbers = [...new Set(text.match(ISSUE_OR_PULL_NUMBER))].slice(0, MAX_MENTIONS);
  const subscriptions = numbers.flatMap((number) => {
    const candidates = view.subscriptions.newestWithThreadEndingIn(number);
    return candidates.filter(({ thread }) => NUMBERED_THREAD.test(thread)).slice(0, 3);
  });
  return [...ticketsMentionedById(view, text), ...subscriptions.map(({ ticket }) => view.tickets.get(ticket))];
}

/** Whether the program can see a reason, other than the topic, for this message to concern this ticket. */
export function isLinkedToTicket(view: View, trigger: Trigger, ticket: Ticket): boolean {
  return (
    ticket.threads.includes(trigger.thread) ||
    ticket.requester === trigger.from ||
    ticket.place === trigger.place ||
    ticketsMentioned(view, trigger.text).some(({ id }) => id === ticket.id)
  );
}

export function distinctTickets(tickets: Ticket[]): Ticket[] {
  return [...new Map(tickets.map((ticket) => [ticket.id, ticket])).values()];
}
