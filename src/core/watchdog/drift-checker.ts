import * as z from "zod";
import { STORE_VERSION } from "../../domain/event";
import type { SessionEntry } from "../../domain/sessions/entry";
import { createToolSpec, parseToolArguments } from "../../domain/sessions/tool-calls";
import { type Ticket, WATCHDOG_SESSION } from "../../domain/tickets/ticket";
import { joinParagraphs, toOneLine, truncate, truncateMiddle } from "../../lib/text";
import type { Model } from "../../ports/model";
import { raiseModelFailureFinding } from "./budgeted-model";
import type { WatchdogDeps } from "./deps";
import { escalateProblem } from "./escalate";
import prompt from "./review.md?raw";
import { totalStepCount, type WatchedTicket } from "./worker-monitor";

/** A review is due after so many steps, and sooner after a finding. */
const STEPS_BETWEEN = { usually: 40, afterFinding: 15 };
const MIN_STEPS_SHOWN = 8;
const MAX_FILES = 40;

const AssessArguments = z.object({ verdict: z.enum(["on_track", "drifting", "stuck"]), evidence: z.string() });
const tools = [createToolSpec("assess", "Say how the work is going.", AssessArguments)];

/** Has the model compare what each running ticket does with what it was asked. */
export class DriftChecker {
  /** How many steps each had taken at its last review. */
  private readonly reviewed = new WeakMap<WatchedTicket, number>();

  constructor(
    private readonly parts: WatchdogDeps,
    private readonly model: Model,
  ) {}

  async checkDueTickets(all: Map<string, WatchedTicket>, signal: AbortSignal): Promise<void> {
    const { view } = this.parts.journal;
    for (const [id, watched] of all) {
      const between = STEPS_BETWEEN[view.findings.openOfTicket(id).length > 0 ? "afterFinding" : "usually"];
      const steps = latestSteps(watched);
      if (totalStepCount(watched) - (this.reviewed.get(watched) ?? 0) < between || steps.length < MIN_STEPS_SHOWN)
        continue;
      this.reviewed.set(watched, totalStepCount(watched));
      await this.review(view.tickets.get(id), steps, signal);
    }
  }

  private async review(ticket: Ticket, steps: object[], signal: AbortSignal): Promise<void> {
    const { journal, clock, device, sessionLog } = this.parts;
    const { view } = journal;
    const [inbox, earlier] = [view.evaluations.inbox(ticket.id, 0), view.findings.openOfTicket(ticket.id)];
    const changed = (await device.listChanges(ticket.id)) ?? [];
    const said = (trigger: string, length: number): string => {
      const { text, background } = view.triggers.get(trigger);
      return joinParagraphs(...[text, background].map((part = "") => truncateMiddle(part, length, "[…]")));
    };
    const text = JSON.stringify({
      title: ticket.title,
      request: said(ticket.trigger, 2000),
      scope: truncate(ticket.scope, 600),
      messages: inbox
        .slice(1)
        .slice(-8)
        .map(({ trigger }) => said(trigger, 600)),
      changedFiles: changed.slice(0, MAX_FILES).map(({ change, path }) => `${change} ${toOneLine(path, 120)}`),
      changedFilesNotShown: changed.length > MAX_FILES ? changed.length - MAX_FILES : undefined,
      steps,
      earlier: earlier.map(({ kind, evidence }) => `${kind}: ${evidence[0]}`),
    });
    const messages = [{ role: "system", text: prompt } as const, { role: "user", text } as const];
    const completion = await this.model.complete({ role: "router", messages, tools }, signal);
    // It may have been erased meanwhile.
    if (view.tickets.get(ticket.id).closure) return;
    const entries: SessionEntry[] = [
      { kind: "note", text },
      { kind: "completion", ...completion },
    ];
    await (
      await sessionLog(ticket.id, WATCHDOG_SESSION)
    ).append(entries.map((entry) => ({ v: STORE_VERSION, at: clock.now(), ...entry })));

    const [call] = completion.calls;
    const parsed = call && parseToolArguments(call, AssessArguments);
    if (!parsed?.ok) return raiseModelFailureFinding(journal, parsed?.problem ?? "Its model did not call assess.");
    const { verdict, evidence } = parsed.value;
    if (verdict === "on_track") return;
    await journal.commit((transaction) => {
      // A person's new message or a rule's finding is something that the model has not seen.
      if (
        view.evaluations.inbox(ticket.id, 0).length !== inbox.length ||
        view.findings.openOfTicket(ticket.id).length !== earlier.length
      )
        return;
      escalateProblem(transaction, ticket, {
        kind: verdict === "drifting" ? "drift" : "stuck",
        evidence: [toOneLine(evidence, 500)],
      });
    });
  }
}

/** Edits show in their arguments. What was recalled is left out, because it is a copy of other tickets' text. */
function latestSteps({ stepsByAgent: trails }: WatchedTicket): object[] {
  const busy = [...trails].filter(([, { steps }]) => steps.length > 0);
  return busy.flatMap(([subAgent, { steps }]) =>
    steps.slice(-Math.ceil(steps.length / busy.length)).map(({ name, arguments: input, result }) => ({
      subAgent: subAgent || undefined,
      call: `${name} ${truncateMiddle(input, name === "edit" || name === "write" ? 500 : 200, "[…]")}`,
      result: name === "recall" || name === "read" ? undefined : truncateMiddle(result, 200, "[…]"),
    })),
  );
}
