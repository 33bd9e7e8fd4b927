import type { JournalEvent } from "../../domain/event";
import { type Need, needId } from "../../domain/tickets/need";
import type { Ticket } from "../../domain/tickets/ticket";
import { blockOnNeed, failTicket } from "../../domain/tickets/ticket-events";
import type { Finding } from "../../domain/watchdog/finding";
import type { Transaction } from "../../store/journal";

const ESCALATION_STEPS = ["nudged", "restarted", "held"] as const;

/** For each problem: how it is described, and what the Worker is advised to do. */
const PROBLEM_TEXTS = {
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

export interface WorkerProblem {
  kind: keyof typeof PROBLEM_TEXTS;
  evidence: string[];
}

export function clearFindings(findings: Finding[]): JournalEvent[] {
  return findings.map(({ id }) => ({ type: "finding.cleared", finding: id }));
}

/** Takes the next step against a problem, unless the ticket has moved since `seen`. Each open finding was one step. */
export function escalateProblem({ view, emit }: Transaction, seen: Ticket, { kind, evidence }: WorkerProblem): void {
  const ticket = view.tickets.get(seen.id);
  if (ticket.status !== "running" || ticket.stopping || ticket.movedAt !== seen.movedAt) return;
  const step = ESCALATION_STEPS[view.findings.openOfTicket(ticket.id).length] ?? "held";
  const finding = view.findings.nextSeq();
  const [problem, advice] = PROBLEM_TEXTS[kind];
  const opening = `The Watchdog finds that your work ${problem}${step === "nudged" ? "" : ", and has ended your jobs"}.`;
  const nudge = [opening, ...evidence.map((line) => `> ${line}`), advice].join("\n");
  emit({ type: "finding.raised", finding: { id: finding, kind, ticket: ticket.id, evidence, step }, nudge });
  if (step !== "held") return;
  const text = `The Worker ${problem}. A nudge and a restart have not helped.`;
  const choices: Need["choices"] = [{ id: "allow", label: "Go On" }];
  const need: Need = { id: needId.watchdog(ticket.id), kind: "watchdog", ticket: ticket.id, finding, text, choices };
  emit(...(ticket.silent ? failTicket(ticket, text) : blockOnNeed(ticket, need)));
}
