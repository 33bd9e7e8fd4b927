import * as z from "zod";
import { RECALL_DESCRIPTION, RecallQuery } from "../../domain/knowledge/recall";
import type { Specialist } from "../../domain/knowledge/specialist";
import type { Trigger } from "../../domain/messages/trigger";
import type { Completion, ModelMessage, ToolCall } from "../../domain/sessions/model";
import { createToolSpec, parseToolArguments, toAssistantMessage } from "../../domain/sessions/tool-calls";
import { raiseModelNeed } from "../../domain/tickets/ticket-events";
import type { Clock } from "../../ports/clock";
import { type Model, ModelError } from "../../ports/model";
import type { Journal, Transaction } from "../../store/journal";
import { buildBriefing } from "./briefing";
import { checkProposals, ProposedDecision, rejectProposal } from "./guard";
import prompt from "./prompt.md?raw";
import { holdTrigger, recordDecisions } from "./record-decisions";

const MAX_RECALL_ROUNDS = 3;

const tools = [
  createToolSpec("decide", "Decide every trigger of the briefing.", z.object({ decisions: z.array(ProposedDecision) })),
  createToolSpec("recall", RECALL_DESCRIPTION, RecallQuery),
];

/** Each decision is parsed on its own, so that a malformed one costs only its own trigger. */
const DecideArguments = z.object({ decisions: z.array(z.looseObject({ trigger: z.unknown() })) });

export interface ModelRoutingDeps {
  journal: Journal;
  model: Model;
  clock: Clock;
  recall: (query: RecallQuery) => string;
  specialists: () => Promise<Specialist[]>;
}

/** What the model has proposed for each trigger so far, or why that could not be read. */
type ProposalsByTrigger = Map<string, ProposedDecision[] | string>;

/** Takes one batch to the model. Afterwards its triggers are evaluated or held, unless routing had to wait. */
export async function routeByModel(parts: ModelRoutingDeps, batch: Trigger[], signal: AbortSignal): Promise<void> {
  const { journal, model, clock } = parts;
  const specialists = await parts.specialists();
  const advice = journal.view.drafts.appliedAdvice();
  const messages: ModelMessage[] = [
    { role: "system", text: advice.length > 0 ? `${prompt}\nThis team adds:\n- ${advice.join("\n- ")}` : prompt },
    { role: "user", text: buildBriefing(journal.view, batch, specialists, clock.now()) },
  ];
  const proposals: ProposalsByTrigger = new Map();
  let lastChance = false;
  for (let round = 0; ; round++) {
    let completion: Completion;
    try {
      completion = await model.complete({ role: "router", messages, tools }, signal);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      return journal.commit((transaction) => recordModelFailure(transaction, batch, error));
    }
    const { calls } = completion;
    const recalling = round < MAX_RECALL_ROUNDS && calls.length > 0 && calls.every(({ name }) => name === "recall");
    const unreadable = collectProposals(calls, proposals);
    const problems = await journal.commitWithRetry((transaction) => {
      transaction.emit({ type: "model.called", ticket: null, model: completion.model, spend: completion.spend });
      return recalling
        ? []
        : recordValidProposals(transaction, batch, proposals, { lastChance, unreadable, specialists });
    }, signal);
    if (!recalling && problems.length === 0) return;
    lastChance ||= !recalling;
    const feedback = `${problems.join("\n")}\nCall decide again, for these triggers only.`;
    messages.push(toAssistantMessage(completion));
    for (const call of calls) {
      messages.push({ role: "tool", call: call.id, text: recalling ? answerRecall(parts, call) : feedback });
    }
    if (calls.length === 0) messages.push({ role: "user", text: feedback });
  }
}

/** Adds the calls' decisions to `proposals`. Returns what to say of a trigger that has none. */
function collectProposals(calls: ToolCall[], proposals: ProposalsByTrigger): string {
  let unreadable = "The model did not call decide.";
  const fresh: ProposalsByTrigger = new Map();
  for (const call of calls.filter(({ name }) => name === "decide")) {
    const parsed = parseToolArguments(call, DecideArguments);
    unreadable = parsed.ok ? "It has no decision." : parsed.problem;
    for (const raw of parsed.ok ? parsed.value.decisions : []) {
      const trigger = String(raw.trigger);
      const earlier = fresh.get(trigger) ?? [];
      if (typeof earlier === "string") continue;
      const decision = parseToolArguments({ ...call, arguments: JSON.stringify(raw) }, ProposedDecision);
      fresh.set(trigger, decision.ok ? [...earlier, decision.value] : decision.problem);
    }
  }
  for (const [trigger, proposal] of fresh) proposals.set(trigger, proposal);
  return unreadable;
}

/** Carries out what passes the guard. Returns the problems that go back to the model. */
function recordValidProposals(
  transaction: Transaction,
  batch: Trigger[],
  proposals: ProposalsByTrigger,
  { lastChance, unreadable, specialists }: { lastChance: boolean; unreadable: string; specialists: Specialist[] },
): string[] {
  const problems: string[] = [];
  const unsettledThreads = new Set<string>();
  for (const trigger of stillUndecided(transaction, batch)) {
    const proposal = proposals.get(trigger.id) ?? unreadable;
    const checked =
      typeof proposal === "string"
        ? rejectProposal(proposal)
        : checkProposals(transaction.view, trigger, proposal, specialists);
    if (checked.ok) {
      if (!unsettledThreads.has(trigger.thread)) recordDecisions(transaction, trigger, "model", checked.value);
    } else if (lastChance) {
      holdTrigger(transaction, trigger, checked.forPerson);
    } else {
      problems.push(`${trigger.id}: ${checked.problem}`);
      unsettledThreads.add(trigger.thread);
    }
  }
  return problems;
}

function recordModelFailure(transaction: Transaction, batch: Trigger[], error: ModelError): void {
  if (error.kind === "setup") transaction.emit(raiseModelNeed(error.message));
  else for (const trigger of stillUndecided(transaction, batch)) holdTrigger(transaction, trigger, error.message);
}

/** While the model thought, a person may have paused routing, or a rule may have decided a trigger. */
function stillUndecided({ view }: Transaction, batch: Trigger[]): Trigger[] {
  return view.paused ? [] : batch.map(({ id }) => view.triggers.get(id)).filter(({ status }) => status === "stored");
}

function answerRecall({ recall }: ModelRoutingDeps, call: ToolCall): string {
  const query = parseToolArguments(call, RecallQuery);
  return query.ok ? recall(query.value) : query.problem;
}
