import * as z from "zod";
import { STORE_VERSION } from "../../domain/event";
import type { SessionEntry } from "../../domain/sessions/entry";
import { createToolSpec, parseToolArguments } from "../../domain/sessions/tool-calls";
import { type Ticket, WATCHDOG_SESSION } from "../../domain/tickets/ticket";
import { joinParagraphs, toOneLine, truncate, truncateMiddle } from "../../lib/text";
import type { Model } from "../../ports/model";
import { raiseModelFailureFinding } from "./budgeted-model";
import type { WatchdogDeps } from "./deps";
import prompt from "./drift-checker.md?raw";
import { escalateProblem } from "./escalate";
import type { WatchedTicket } from "./worker-monitor";

const STEPS_BETWEEN_CHECKS = { usually: 40, afterFinding: 15 };
const MIN_STEPS_SHOWN = 8;
const MAX_FILES = 40;

const AssessArguments = z.object({ verdict: z.enum(["on_track", "drifting", "stuck"]), evidence: z.string() });
const tools = [createToolSpec("assess", "Say how the work is going.", AssessArguments)];

/** Has the model compare what each running ticket does with what it was asked. */
export class DriftChecker {
  private readonly stepsAtLastCheck = new WeakMap<WatchedTicket, number>();

  constructor(
    private readonly deps: WatchdogDeps,
    private readonly model: Model,
  ) {}

  async checkDueTickets(watchedTickets: Map<string, WatchedTicket>, signal: AbortSignal): Promise<void> {
    const { view } = this.deps.journal;
    for (const [id, watched] of watchedTickets) {
      const interval = STEPS_BETWEEN_CHECKS[view.findings.openOfTicket(id).length > 0 ? "afterFinding" : "usually"];
      const steps = latestSteps(watched);
      const newSteps = watched.stepCount - (this.stepsAtLastCheck.get(watched) ?? 0);
      if (newSteps < interval || steps.length < MIN_STEPS_SHOWN) continue;
      this.stepsAtLastCheck.set(watched, watched.stepCount);
      await this.check(view.tickets.get(id), steps, signal);
    }
  }

  private async check(ticket: Ticket, steps: object[], signal: AbortSignal): Promise<void> {
    const { journal, clock, device, sessionLog } = this.deps;
    const { view } = journal;
    const [inbox, earlier] = [view.evaluations.inbox(ticket.id, 0), view.findings.openOfTicket(ticket.id)];
    const followUps = inbox.slice(1);
    const changed = (await device.listChanges(ticket.id)) ?? [];
    const excerptOf = (trigger: string, length: number): string => {
      const { text, background } = view.triggers.get(trigger);
      return joinParagraphs(...[text, background].map((part = "") => truncateMiddle(part, length, "[…]")));
    };
    const text = JSON.stringify({
      title: ticket.title,
      request: excerptOf(ticket.trigger, 2000),
      scope: truncate(ticket.scope, 600),
      messages: followUps.slice(-8).map(({ trigger }) => excerptOf(trigger, 600)),
      changedFiles: changed.slice(0, MAX_FILES).map(({ change, path }) => `${change} ${toOneLine(path, 120)}`),
      changedFilesNotShown: changed.length > MAX_FILES ? changed.length - MAX_FILES : undefined,
      steps,
      earlier: earlier.map(({ kind, evidence }) => `${kind}: ${evidence[0]}`),
    });
    const messages = [{ role: "system", text: prompt } as const, { role: "user", text } as const];
    const completion = await this.model.complete({ role: "router", messages, tools }, signal);
    // The ticket may have been erased during the call, and then its text must not be written again.
    if (view.tickets.get(ticket.id).closure) return;
    const entries: SessionEntry[] = [
      { kind: "note", text },
      { kind: "completion", ...completion },
    ];
    const log = await sessionLog(ticket.id, WATCHDOG_SESSION);
    await log.append(entries.map((entry) => ({ v: STORE_VERSION, at: clock.now(), ...entry })));

    const [call] = completion.calls;
    const parsed = call && parseToolArguments(call, AssessArguments.loose());
    if (!parsed?.ok) return raiseModelFailureFinding(journal, parsed?.problem ?? "Its model did not call assess.");
    const { verdict, evidence } = parsed.value;
    if (verdict === "on_track") return;
    await journal.commit((transaction) => {
      // The verdict is out of date if a message or a finding has come that the model did not see.
      if (view.evaluations.inbox(ticket.id, 0).length !== inbox.length) return;
      if (view.findings.openOfTicket(ticket.id).length !== earlier.length) return;
      const kind = verdict === "drifting" ? "drift" : "stuck";
      escalateProblem(transaction, ticket, { kind, evidence: [toOneLine(evidence, 500)] });
    });
  }
}

/** Edits show in their arguments. The results of `recall` are left out, because they copy other tickets' text. */
function latestSteps({ stepsByAgent }: WatchedTicket): object[] {
  const activeAgents = [...stepsByAgent].filter(([, { steps }]) => steps.length > 0);
  return activeAgents.flatMap(([subAgent, { steps }]) =>
    steps.slice(-Math.ceil(steps.length / activeAgents.length)).map(({ name, arguments: input, result }) => ({
      subAgent: subAgent || undefined,
      call: `${name} ${truncateMiddle(input, name === "edit" || name === "write" ? 500 : 200, "[…]")}`,
      result: name === "recall" || name === "read" ? undefined : truncateMiddle(result, 200, "[…]"),
    })),
  );
}
