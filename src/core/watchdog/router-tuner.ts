import * as z from "zod";
import { ERASED } from "../../domain/knowledge/erasure";
import { NoteText } from "../../domain/knowledge/note";
import { removeQuotedText } from "../../domain/messages/mentions";
import {
  areSameChoices,
  type RoutingCase,
  type RoutingReplay,
  toRoutingChoices,
} from "../../domain/messages/routing-case";
import { isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import { createToolSpec, parseToolArguments } from "../../domain/sessions/tool-calls";
import type { RoutingDifference } from "../../domain/watchdog/draft";
import { truncateMiddle } from "../../lib/text";
import type { Model } from "../../ports/model";
import { mayAskModel } from "./budgeted-model";
import type { WatchdogDeps } from "./deps";
import prompt from "./router-tuner.md?raw";
import { canApplyAnotherDraft, changeDraftStatus } from "./tuning/drafts";
import { type DraftContent, draftNoiseRule } from "./tuning/noise-rule";

const CORRECTIONS = { min: 2, max: 8 };
const REPLAY_SAMPLE = { overruled: 14, acted: 8, ignored: 8 };
const MAX_PROPOSED = 5;

const AdviseArguments = z.object({ text: z.string().optional() });
const tools = [createToolSpec("advise", "Give an addition of up to 300 characters, or none.", AdviseArguments)];

/** The functions of the Router with which the Watchdog tries a draft on past messages. */
interface RoutingHistory {
  overruledTriggers: (limit: number) => Trigger[];
  buildPastCase: (trigger: Trigger) => RoutingCase | undefined;
  replay: (routingCase: RoutingCase, advice: string, model: Model, signal: AbortSignal) => Promise<RoutingReplay>;
}

export interface RouterTunerDeps extends WatchdogDeps {
  routingHistory: RoutingHistory;
  appliesDraftsAutomatically: () => boolean;
}

/**
 * Drafts ignore rules from noise, and advice for the Router from people's corrections. Each draft is first tried on
 * past messages.
 */
export class RouterTuner {
  constructor(
    private readonly deps: RouterTunerDeps,
    private readonly model: Model,
  ) {}

  async tune(signal: AbortSignal): Promise<void> {
    const { journal, clock } = this.deps;
    if (journal.view.drafts.withStatus("proposed").length >= MAX_PROPOSED) return;
    await this.propose(draftNoiseRule(journal.view, clock.now(), (trigger) => this.currentDecision(trigger)));
    if (mayAskModel(this.deps)) await this.propose(await this.draftAdvice(signal));
  }

  private async propose(content: DraftContent | undefined): Promise<void> {
    if (!content) return;
    await this.deps.journal.commit((transaction) => {
      const { view } = transaction;
      if (content.examples.some((id) => view.triggers.get(id).text === ERASED)) return;
      const id = `D${view.drafts.nextSeq()}`;
      transaction.emit({ type: "draft.made", draft: { id, ...content } });
      const isHarmless = !content.differences.some(({ confirmed, mended }) => confirmed && !mended);
      if (isHarmless && this.deps.appliesDraftsAutomatically() && canApplyAnotherDraft(view, content.tuning.kind))
        changeDraftStatus(transaction, id, "apply");
    });
  }

  private async draftAdvice(signal: AbortSignal): Promise<DraftContent | undefined> {
    const { journal, routingHistory } = this.deps;
    const { view } = journal;
    const usedExamples = view.drafts
      .all()
      .flatMap(({ tuning, examples }) => (tuning.kind === "advice" ? examples : []));
    // A stranger's words must have no way into the prompt, so the model gets no title or reason either.
    const corrections = routingHistory
      .overruledTriggers(CORRECTIONS.max)
      .filter((trigger) => isSenderAllowed(trigger) && !trigger.admitted && !trigger.sender?.bot)
      .filter(({ id }) => !usedExamples.includes(id));
    const examples = corrections.map(({ id }) => id);
    if (examples.length < CORRECTIONS.min || examples.join() === view.totals.get("totals").tried.join())
      return undefined;
    const text = await this.askForAdvice(corrections, signal);
    // A replay costs many calls, so these examples are not tried again, even if the replay fails or fixes nothing.
    await journal.commit(({ emit }) => emit({ type: "draft.tried", triggers: examples }));
    if (text === undefined) return undefined;
    const replay = await this.replay(text, signal);
    // Advice that fixes no past mistake is not worth a person's time.
    if (!replay.differences.some(({ mended }) => mended)) return undefined;
    return { tuning: { kind: "advice", text }, examples, ...replay };
  }

  private async askForAdvice(corrections: Trigger[], signal: AbortSignal): Promise<string | undefined> {
    const { view } = this.deps.journal;
    const text = JSON.stringify({
      advice: view.drafts.appliedAdvice(),
      corrections: corrections.map(({ id, place, from, overheard, text: message }) => {
        const evaluations = view.evaluations.ofTrigger(id);
        return {
          ...{ place, from, overheard, text: truncateMiddle(removeQuotedText(message), 600, "[…]") },
          router: evaluations.filter(({ by }) => by === "model").map(({ action }) => action),
          person: evaluations.filter(({ current }) => current).map(({ action }) => action),
        };
      }),
    });
    const messages = [{ role: "system", text: prompt } as const, { role: "user", text } as const];
    const [call] = (await this.model.complete({ role: "router", messages, tools }, signal)).calls;
    const parsed = call && parseToolArguments(call, AdviseArguments.loose());
    return parsed?.ok ? NoteText.safeParse(parsed.value.text).data : undefined;
  }

  private async replay(advice: string, signal: AbortSignal): Promise<Pick<DraftContent, "replayed" | "differences">> {
    const { journal, routingHistory } = this.deps;
    const { view } = journal;
    const byModel = (outcome: "ignored" | "acted"): Trigger[] =>
      view.evaluations.newestByModel(outcome, REPLAY_SAMPLE[outcome]).map(({ trigger }) => view.triggers.get(trigger));
    const overruled = routingHistory.overruledTriggers(REPLAY_SAMPLE.overruled);
    const sample = [...overruled, ...byModel("acted"), ...byModel("ignored")];
    const differences: RoutingDifference[] = [];
    let replayed = 0;
    for (const trigger of new Map(sample.map((sampled) => [sampled.id, sampled])).values()) {
      const past = routingHistory.buildPastCase(trigger);
      if (!past) continue;
      const { choices: would } = await routingHistory.replay(past, advice, this.model, signal);
      const current = this.currentDecision(trigger);
      const modelDecisions = view.evaluations.ofTrigger(trigger.id).filter(({ by }) => by === "model");
      const wasOverruled = overruled.some(({ id }) => id === trigger.id);
      const mistake = wasOverruled ? toRoutingChoices(modelDecisions, trigger) : undefined;
      replayed++;
      if (mistake && areSameChoices(would, past.expect))
        differences.push({ ...current, was: mistake, would, mended: true });
      else if (!areSameChoices(would, mistake ?? past.expect)) differences.push({ ...current, would, mended: false });
    }
    return { replayed, differences };
  }

  private currentDecision(trigger: Trigger): Pick<RoutingDifference, "trigger" | "was" | "confirmed"> {
    const evaluations = this.deps.journal.view.evaluations.current(trigger.id);
    const confirmed = evaluations.some(({ by, action }) => by === "human" || action !== "ignore");
    return { trigger: trigger.id, was: toRoutingChoices(evaluations, trigger), confirmed };
  }
}
