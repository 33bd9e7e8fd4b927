import type { Ticket } from "../../domain/ticket";
import type { Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";

const MAX_NAMES = 20;

/** The tickets that a text names by the start of an id, as a branch's name does too. */
export function ticketsNamedIn(view: View, text: string): Ticket[] {
  const words = new Set(text.match(/\b[0-9a-f]{4,12}\b/gi));
  return [...words].slice(0, MAX_NAMES).flatMap((word) => {
    const tickets = view.ticketsStartingWith(word);
    return tickets.length === 1 ? tickets : [];
  });
}

/** Those whose issue or pull request a text names, by its number or its address. */
export function ticketsNumberedIn(view: View, text: string): Ticket[] {
  const numbers = new Set(text.match(/(?<=[#!]|\/(?:pull|issues|merge_requests)\/)\d+/g));
  return [...numbers]
    .slice(0, MAX_NAMES)
    .flatMap((number) =>
      view.tickets.where(
        "id IN (SELECT ticket FROM subscriptions WHERE thread GLOB ?) ORDER BY seq DESC LIMIT 3",
        `git*[#!]${number}`,
      ),
    );
}

/** Whether the program can see a reason, other than the topic, for this message to concern this ticket. */
export function isLinked(view: View, trigger: Trigger, ticket: Ticket): boolean {
  return (
    ticket.threads.includes(trigger.thread) ||
    ticket.requester === trigger.from ||
    ticket.place === trigger.place ||
    [...ticketsNamedIn(view, trigger.text), ...ticketsNumberedIn(view, trigger.text)].some(({ id }) => id === ticket.id)
  );
}
