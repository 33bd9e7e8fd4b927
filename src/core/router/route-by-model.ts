import * as z from "zod";
import { RECALL_DESCRIPTION, RecallQuery } from "../../domain/knowledge/recall";
import type { Specialist } from "../../domain/knowledge/specialist";
import type { Trigger } from "../../domain/messages/trigger";
import type { Completion, ModelMessage, ToolCall } from "../../domain/sessions/model";
import { createToolSpec, parseToolArguments, toAssistantMessage } from "../../domain/sessions/tool-calls";
import { hasWrittenCall, WRITTEN_CALL_NOTE } from "../../domain/sessions/tool-calls-in-text";
import { raiseModelNeed } from "../../domain/tickets/ticket-events";
import type { Clock } from "../../ports/clock";
import { type Model, ModelError } from "../../ports/model";
import type { Journal, Transaction } from "../../store/journal";
import { buildBriefing } from "./briefing";
import { checkProposals, ProposedDecision } from "./guard";
import { holdTrigger } from "./ignore-or-hold";
import prompt from "./prompt.md?raw";
import { recordDecisions } from "./record-decisions";

const MAX_RECALL_ROUNDS = 3;

const tools = [
  createToolSpec("decide", "Decide every trigger of the briefing.", z.object({ decisions: z.array(ProposedDecision) })),
  createToolSpec("recall", RECALL_DESCRIPTION, RecallQuery),
];

/** This schema is loose because each decision is parsed alone, so that a malformed one costs only its own trigger. */
const DecideArguments = z.object({ decisions: z.array(z.looseObject({ trigger: z.unknown() })) });

export interface ModelRoutingDeps {
  journal: Journal;
  model: Model;
  clock: Clock;
  recall: (query: RecallQuery) => string;
  specialists: () => Promise<Specialist[]>;
}

/** For each trigger, the decisions that the model has proposed so far, or the reason why they could not be read. */
type ProposalsByTrigger = Map<string, ProposedDecision[] | string>;

/**
 * Has the model decide a batch, with one chance to correct itself. Afterwards each trigger is evaluated or held, unless
 * routing has to wait for a person.
 */
export async function routeByModel(deps: ModelRoutingDeps, batch: Trigger[], signal: AbortSignal): Promise<void> {
  const { journal, model, clock } = deps;
  const specialists = await deps.specialists();
  const advice = journal.view.drafts.appliedAdvice();
  const messages: ModelMessage[] = [
    { role: "system", text: advice.length > 0 ? `${prompt}\nThis team adds:\n- ${advice.join("\n- ")}` : prompt },
    { role: "user", text: buildBriefing(journal.view, batch, specialists, clock.now()) },
  ];
  const proposals: ProposalsByTrigger = new Map();
  let isLastChance = false;
  for (let round = 0; ; round++) {
    let completion: Completion;
    try {
      completion = await model.complete({ role: "router", messages, tools }, signal);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      return journal.commit((transaction) => recordModelFailure(transaction, batch, error));
    }
    const { calls } = completion;
    const isRecalling = round < MAX_RECALL_ROUNDS && calls.length > 0 && calls.every(({ name }) => name === "recall");
    const defaultProblem = collectProposals(calls, proposals, isLastChance);
    const problems = await journal.commitWithRetry((transaction) => {
      transaction.emit({ type: "model.called", ticket: null, model: completion.model, spend: completion.spend });
      if (isRecalling) return [];
      return recordValidProposals(transaction, batch, proposals, { isLastChance, defaultProblem, specialists });
    }, signal);
    if (!isRecalling && problems.length === 0) return;
    isLastChance ||= !isRecalling;
    const feedback = `${problems.join("\n")}\nCall decide again, for these triggers only.`;
    messages.push(toAssistantMessage(completion));
    for (const call of calls)
      messages.push({ role: "tool", call: call.id, text: isRecalling ? answerRecall(deps, call) : feedback });
    const text = hasWrittenCall(completion, tools) ? `${WRITTEN_CALL_NOTE}\n${feedback}` : feedback;
    if (calls.length === 0) messages.push({ role: "user", text });
  }
}

/** Adds the calls' decisions to `proposals`. Returns the problem to report for a trigger that has no decision. */
function collectProposals(calls: ToolCall[], proposals: ProposalsByTrigger, isLastChance: boolean): string {
  // An unknown argument is worth a second try, but not a held message.
  const decisionSchema = isLastChance ? ProposedDecision.loose() : ProposedDecision;
  let defaultProblem = "The model did not call decide.";
  const latest: ProposalsByTrigger = new Map();
  for (const call of calls.filter(({ name }) => name === "decide")) {
    const parsed = parseToolArguments(call, DecideArguments);
    defaultProblem = parsed.ok ? "It has no decision." : parsed.problem;
    for (const raw of parsed.ok ? parsed.value.decisions : []) {
      const trigger = String(raw.trigger);
      const earlier = latest.get(trigger) ?? [];
      if (typeof earlier === "string") continue;
      const decision = parseToolArguments({ ...call, arguments: JSON.stringify(raw) }, decisionSchema);
      latest.set(trigger, decision.ok ? [...earlier, decision.value] : decision.problem);
    }
  }
  for (const [trigger, proposal] of latest) proposals.set(trigger, proposal);
  return defaultProblem;
}

/** Records the proposals that pass the guard, in each thread's order. Returns the problems to tell the model. */
function recordValidProposals(
  transaction: Transaction,
  batch: Trigger[],
  proposals: ProposalsByTrigger,
  round: { isLastChance: boolean; defaultProblem: string; specialists: Specialist[] },
): string[] {
  const { isLastChance, defaultProblem, specialists } = round;
  const problems: string[] = [];
  const blockedThreads = new Set<string>();
  for (const trigger of stillUndecided(transaction, batch)) {
    const checked = checkProposals(transaction.view, trigger, proposals.get(trigger.id) ?? defaultProblem, specialists);
    if (checked.ok) {
      if (!blockedThreads.has(trigger.thread)) recordDecisions(transaction, trigger, "model", checked.value);
    } else if (isLastChance) {
      holdTrigger(transaction, trigger, checked.forPerson);
    } else {
      problems.push(`${trigger.id}: ${checked.problem}`);
      blockedThreads.add(trigger.thread);
    }
  }
  return problems;
}

function recordModelFailure(transaction: Transaction, batch: Trigger[], error: ModelError): void {
  if (error.billed) transaction.emit({ type: "model.called", ticket: null, ...error.billed });
  if (error.kind === "setup") transaction.emit(raiseModelNeed(error.message));
  else for (const trigger of stillUndecided(transaction, batch)) holdTrigger(transaction, trigger, error.message);
}

/** During the model's call a person may have paused routing, or a rule may have decided a trigger. */
function stillUndecided({ view }: Transaction, batch: Trigger[]): Trigger[] {
  return view.paused ? [] : batch.map(({ id }) => view.triggers.get(id)).filter(({ status }) => status === "stored");
}

function answerRecall({ recall }: ModelRoutingDeps, call: ToolCall): string {
  const query = parseToolArguments(call, RecallQuery);
  return query.ok ? recall(query.value) : query.problem;
}
