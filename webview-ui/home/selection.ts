import { type KeyboardEvent, useRef, useState } from "react";
import type { Ticket } from "../../src/api/board";

export interface TicketSelection {
  /** Maps each selected ticket to the commit of the result that it had when it was selected. */
  commits: Map<string, string | undefined>;
  /** Selects or deselects a ticket, and with `isRange` all that lie between it and the last one toggled. */
  toggle: (ticket: Ticket, isRange: boolean) => void;
  deselect: (ids: string[]) => void;
  /** Handles the keys of the element that holds the rows, each of which has one button. */
  onKeyDown: (event: KeyboardEvent<HTMLElement>) => void;
}

/** Lets a person select several of the `tickets`, which are given in the order of their rows. */
export function useTicketSelection(tickets: Ticket[]): TicketSelection {
  const [commits, setCommits] = useState(new Map<string, string | undefined>());
  const anchor = useRef<string>(undefined);
  const select = (added: Ticket[]): void =>
    setCommits((last) => new Map([...added.map(({ id, evidence }) => [id, evidence?.commit] as const), ...last]));
  const deselect = (ids: string[]): void =>
    setCommits((last) => new Map([...last].filter(([id]) => !ids.includes(id))));
  const between = (one: number, other: number): Ticket[] =>
    tickets.slice(Math.min(one, other), Math.max(one, other) + 1);

  const toggle: TicketSelection["toggle"] = (ticket, isRange) => {
    const start = isRange ? tickets.findIndex(({ id }) => id === anchor.current) : -1;
    const range = start < 0 ? [ticket] : between(start, tickets.indexOf(ticket));
    if (commits.has(ticket.id)) deselect(range.map(({ id }) => id));
    else select(range);
    anchor.current = ticket.id;
  };

  const onKeyDown: TicketSelection["onKeyDown"] = (event) => {
    const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>("li > button")];
    const index = buttons.findIndex((button) => button.parentElement?.contains(event.target as Node));
    const ticket = tickets[index];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") setCommits(new Map());
    else if (!ticket) return;
    else if (event.key === " " && event.target === buttons[index]) toggle(ticket, event.shiftKey);
    else if (event.key === "a" && (event.ctrlKey || event.metaKey)) select(tickets);
    else if (step === undefined) return;
    else {
      buttons[index + step]?.focus();
      if (event.shiftKey) select(between(index, Math.max(0, index + step)));
    }
    event.preventDefault();
    // VS Code would otherwise get Ctrl+A too, and select the page's text.
    event.stopPropagation();
  };

  return { commits, toggle, deselect, onKeyDown };
}
