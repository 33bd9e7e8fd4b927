import type { Event } from "../../domain/event";
import type { Finding } from "../../domain/finding";
import { type Need, needId } from "../../domain/need";
import type { Ticket } from "../../domain/ticket";
import { awaitDecision, fail } from "../../domain/ticket-events";
import type { Transaction } from "../../store/journal";

const STEPS = ["nudged", "restarted", "held"] as const;

/** What a person is told of each trouble, and what the Worker is. */
const TROUBLES = {
  silent: [
    "has gone silent",
    "If a job has hung, stop it and find out why. If it is only slow, make it print its progress.",
  ],
  loop: [
    "is going round in circles",
    "Doing that again will not help. Try another way, or finish and say what is in the way.",
  ],
  stuck: ["is not getting any closer", "If that is so, try another way, or finish and say what is in the way."],
  drift: ["has left its scope", "If that is so, undo what the request does not need, and go back to it."],
};

export interface Trouble {
  kind: keyof typeof TROUBLES;
  evidence: string[];
}

export function clearing(findings: Finding[]): Event[] {
  return findings.map(({ id }) => ({ type: "finding.cleared", finding: id }));
}

/** Takes the next step with a ticket, unless it has moved on since it was `seen`. Each open finding is a step taken. */
export function escalate(transaction: Transaction, seen: Ticket, { kind, evidence }: Trouble): void {
  const { view } = transaction;
  const ticket = view.tickets.get(seen.id);
  if (ticket.status !== "running" || ticket.stopping || ticket.movedAt !== seen.movedAt) return;
  const step = STEPS[view.findings.openOfTicket(ticket.id).length] ?? "held";
  const id = view.findings.nextSeq();
  const [what, advice] = TROUBLES[kind];
  const opening = `The Watchdog finds that your work ${what}${step === "nudged" ? "" : ", and has ended your jobs"}.`;
  const nudge = [opening, ...evidence.map((line) => `> ${line}`), advice].join("\n");
  transaction.emit({ type: "finding.raised", finding: { id, kind, ticket: ticket.id, evidence, step }, nudge });
  if (step === "held")
    transaction.emit(...hold(ticket, id, `The Worker ${what}. A nudge and a restart have not helped.`));
}

function hold(ticket: Ticket, finding: number, text: string): Event[] {
  if (ticket.silent) return fail(ticket, text);
  const choices: Need["choices"] = [{ id: "allow", label: "Go On" }];
  const need: Need = { id: needId.watchdog(ticket.id), kind: "watchdog", ticket: ticket.id, finding, text, choices };
  return awaitDecision(ticket, need);
}
