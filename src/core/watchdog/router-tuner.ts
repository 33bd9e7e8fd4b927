import * as z from "zod";
import { ERASED } from "../../domain/knowledge/erasure";
import { NoteText } from "../../domain/knowledge/note";
import { removeQuotedText } from "../../domain/messages/mentions";
import {
  areSameChoices,
  type RoutingCase,
  type RoutingChoices,
  type RoutingReplay,
  toRoutingChoices,
} from "../../domain/messages/routing-case";
import { isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import { createToolSpec, parseToolArguments } from "../../domain/sessions/tool-calls";
import type { RoutingDifference } from "../../domain/watchdog/draft";
import { truncateMiddle } from "../../lib/text";
import type { Model } from "../../ports/model";
import prompt from "./advice.md?raw";
import type { WatchdogDeps } from "./deps";
import { canApplyAnotherDraft, changeDraftStatus } from "./tuning/drafts";
import { type DraftContent, draftNoiseRule } from "./tuning/noise-rule";

const CORRECTIONS = { min: 2, max: 8 };
const REPLAY_SAMPLE = { overruled: 14, acted: 8, ignored: 8 };
const MAX_PROPOSED = 5;

const AdviseArguments = z.object({ text: z.string().optional() });
const tools = [createToolSpec("advise", "Give an addition of up to 300 characters, or none.", AdviseArguments)];

/** What the Router lends for trying a draft on the past. */
export interface RoutingHistory {
  overruledTriggers: (limit: number) => Trigger[];
  buildPastCase: (trigger: Trigger) => RoutingCase | undefined;
  replay: (routingCase: RoutingCase, advice: string, model: Model, signal: AbortSignal) => Promise<RoutingReplay>;
}

export interface RouterTunerDeps extends WatchdogDeps {
  routingHistory: RoutingHistory;
  appliesDraftsAutomatically: () => boolean;
}

/** Drafts a rule from noise and advice from corrections, and replays the past under each before anyone sees it. */
export class RouterTuner {
  constructor(
    private readonly parts: RouterTunerDeps,
    private readonly model: Model,
  ) {}

  async tune(signal: AbortSignal): Promise<void> {
    const { journal, clock, mayAskModel: mayAsk } = this.parts;
    if (journal.view.drafts.withStatus("proposed").length >= MAX_PROPOSED) return;
    await this.offer(draftNoiseRule(journal.view, clock.now(), (trigger) => this.standing(trigger)));
    if (mayAsk()) await this.offer(await this.sketchAdvice(signal));
  }

  private async offer(sketch: DraftContent | undefined): Promise<void> {
    if (!sketch) return;
    await this.parts.journal.commit((transaction) => {
      const { view } = transaction;
      if (sketch.examples.some((id) => view.triggers.get(id).text === ERASED)) return;
      const id = `D${view.drafts.nextSeq()}`;
      transaction.emit({ type: "draft.made", draft: { id, ...sketch } });
      const harmless = !sketch.differences.some(({ confirmed, mended }) => confirmed && !mended);
      if (harmless && this.parts.appliesDraftsAutomatically() && canApplyAnotherDraft(view, sketch.tuning.kind))
        changeDraftStatus(transaction, id, "apply");
    });
  }

  private async sketchAdvice(signal: AbortSignal): Promise<DraftContent | undefined> {
    const { journal, routingHistory: hindsight } = this.parts;
    const { view } = journal;
    const used = view.drafts.all().flatMap(({ tuning, examples }) => (tuning.kind === "advice" ? examples : []));
    // A stranger's words must have no way into the prompt, so it gets no title or reason either.
    const corrections = hindsight
      .overruledTriggers(CORRECTIONS.max)
      .filter(
        (trigger) =>
          isSenderAllowed(trigger) && !trigger.admitted && !trigger.sender?.bot && !used.includes(trigger.id),
      );
    const examples = corrections.map(({ id }) => id);
    if (examples.length < CORRECTIONS.min || examples.join() === view.totals.get("totals").tried.join())
      return undefined;
    const text = await this.askForAdvice(corrections, signal);
    // A replay is many calls, so one that fails or mends nothing is not made again.
    await journal.commit((transaction) => transaction.emit({ type: "draft.tried", triggers: examples }));
    const replay = text === undefined ? undefined : await this.replay(text, signal);
    // Advice that mends nothing is not worth a person's time.
    if (text === undefined || !replay?.differences.some(({ mended }) => mended)) return undefined;
    return { tuning: { kind: "advice", text }, examples, ...replay };
  }

  private async askForAdvice(corrections: Trigger[], signal: AbortSignal): Promise<string | undefined> {
    const { view } = this.parts.journal;
    const text = JSON.stringify({
      advice: view.drafts.appliedAdvice(),
      corrections: corrections.map(({ id, place, from, overheard, text: said }) => {
        const evaluations = view.evaluations.ofTrigger(id);
        return {
          ...{ place, from, overheard, text: truncateMiddle(removeQuotedText(said), 600, "[…]") },
          router: evaluations.filter(({ by }) => by === "model").map(({ action }) => action),
          person: evaluations.filter(({ current }) => current).map(({ action }) => action),
        };
      }),
    });
    const messages = [{ role: "system", text: prompt } as const, { role: "user", text } as const];
    const [call] = (await this.model.complete({ role: "router", messages, tools }, signal)).calls;
    const parsed = call && parseToolArguments(call, AdviseArguments);
    return parsed?.ok ? NoteText.safeParse(parsed.value.text).data : undefined;
  }

  private async replay(advice: string, signal: AbortSignal): Promise<Pick<DraftContent, "replayed" | "differences">> {
    const { journal, routingHistory: hindsight } = this.parts;
    const { view } = journal;
    const byModel = (outcome: "ignored" | "acted", limit: number): Trigger[] =>
      view.evaluations.newestByModel(outcome, limit).map(({ trigger }) => view.triggers.get(trigger));
    const overruled = hindsight.overruledTriggers(REPLAY_SAMPLE.overruled);
    const sample = [
      ...overruled,
      ...byModel("acted", REPLAY_SAMPLE.acted),
      ...byModel("ignored", REPLAY_SAMPLE.ignored),
    ];
    const differences: RoutingDifference[] = [];
    let replayed = 0;
    for (const trigger of new Map(sample.map((one) => [one.id, one])).values()) {
      const past = hindsight.buildPastCase(trigger);
      if (!past) continue;
      const { choices: would } = await hindsight.replay(past, advice, this.model, signal);
      const standing = this.standing(trigger);
      const mistake = overruled.some(({ id }) => id === trigger.id) ? this.mistakeOn(trigger) : undefined;
      replayed++;
      if (mistake && areSameChoices(would, past.expect))
        differences.push({ ...standing, was: mistake, would, mended: true });
      else if (!areSameChoices(would, mistake ?? past.expect)) differences.push({ ...standing, would, mended: false });
    }
    return { replayed, differences };
  }

  private standing(trigger: Trigger): Pick<RoutingDifference, "trigger" | "was" | "confirmed"> {
    const evaluations = this.parts.journal.view.evaluations.current(trigger.id);
    const confirmed = evaluations.some(({ by, action }) => by === "human" || action !== "ignore");
    return { trigger: trigger.id, was: toRoutingChoices(evaluations, trigger), confirmed };
  }

  private mistakeOn(trigger: Trigger): RoutingChoices {
    return toRoutingChoices(
      this.parts.journal.view.evaluations.ofTrigger(trigger.id).filter(({ by }) => by === "model"),
      trigger,
    );
  }
}
