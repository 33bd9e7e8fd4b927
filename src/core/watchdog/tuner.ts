import * as z from "zod";
import type { Difference } from "../../domain/draft";
import { ERASED } from "../../domain/erasure";
import { NoteText } from "../../domain/memory";
import type { Model } from "../../domain/model";
import { withoutQuotes } from "../../domain/quotes";
import { type Choices, choicesOf, type Rehearsal, type RoutingCase, sameChoices } from "../../domain/routing-case";
import { bothEnds } from "../../domain/text";
import { parseArguments, toolSpec } from "../../domain/tool";
import { isAllowed, type Trigger } from "../../domain/trigger";
import prompt from "./advice.md?raw";
import { hasRoom, moveDraft } from "./drafts";
import { type Sketch, sketchRule } from "./noise";
import type { WatchdogParts } from "./parts";

const CORRECTIONS = { min: 2, max: 8 };
const REPLAYED = { overruled: 14, acted: 8, ignored: 8 };
const MAX_PROPOSED = 5;

const Advice = z.object({ text: z.string().optional() });
const tools = [toolSpec("advise", "Give an addition of up to 300 characters, or none.", Advice)];

/** What the Router lends for trying a draft on the past. */
export interface Hindsight {
  overruled: (limit: number) => Trigger[];
  pastCase: (trigger: Trigger) => RoutingCase | undefined;
  rehearse: (routingCase: RoutingCase, advice: string, model: Model, signal: AbortSignal) => Promise<Rehearsal>;
}

export interface TunerParts extends WatchdogParts {
  hindsight: Hindsight;
  appliesDrafts: () => boolean;
}

/** Drafts a rule from noise and advice from corrections, and replays the past under each before anyone sees it. */
export class Tuner {
  constructor(
    private readonly parts: TunerParts,
    private readonly model: Model,
  ) {}

  async tune(signal: AbortSignal): Promise<void> {
    const { journal, clock, mayAsk } = this.parts;
    if (journal.view.drafts.withStatus("proposed").length >= MAX_PROPOSED) return;
    await this.offer(sketchRule(journal.view, clock.now(), (trigger) => this.standing(trigger)));
    if (mayAsk()) await this.offer(await this.sketchAdvice(signal));
  }

  private async offer(sketch: Sketch | undefined): Promise<void> {
    if (!sketch) return;
    await this.parts.journal.commit((transaction) => {
      const { view } = transaction;
      if (sketch.examples.some((id) => view.triggers.get(id).text === ERASED)) return;
      const id = `D${view.drafts.nextSeq()}`;
      transaction.emit({ type: "draft.made", draft: { id, ...sketch } });
      const harmless = !sketch.differences.some(({ confirmed, mended }) => confirmed && !mended);
      if (harmless && this.parts.appliesDrafts() && hasRoom(view, sketch.tuning.kind))
        moveDraft(transaction, id, "apply");
    });
  }

  private async sketchAdvice(signal: AbortSignal): Promise<Sketch | undefined> {
    const { journal, hindsight } = this.parts;
    const { view } = journal;
    const used = view.drafts.all().flatMap(({ tuning, examples }) => (tuning.kind === "advice" ? examples : []));
    // A stranger's words must have no way into the prompt, so it gets no title or reason either.
    const corrections = hindsight
      .overruled(CORRECTIONS.max)
      .filter(
        (trigger) => isAllowed(trigger) && !trigger.admitted && !trigger.sender?.bot && !used.includes(trigger.id),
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
          ...{ place, from, overheard, text: bothEnds(withoutQuotes(said), 600, "[…]") },
          router: evaluations.filter(({ by }) => by === "model").map(({ action }) => action),
          person: evaluations.filter(({ current }) => current).map(({ action }) => action),
        };
      }),
    });
    const messages = [{ role: "system", text: prompt } as const, { role: "user", text } as const];
    const [call] = (await this.model.complete({ role: "router", messages, tools }, signal)).calls;
    const parsed = call && parseArguments(call, Advice);
    return parsed?.ok ? NoteText.safeParse(parsed.value.text).data : undefined;
  }

  private async replay(advice: string, signal: AbortSignal): Promise<Pick<Sketch, "replayed" | "differences">> {
    const { journal, hindsight } = this.parts;
    const { view } = journal;
    const byModel = (outcome: "ignored" | "acted", limit: number): Trigger[] =>
      view.evaluations.newestByModel(outcome, limit).map(({ trigger }) => view.triggers.get(trigger));
    const overruled = hindsight.overruled(REPLAYED.overruled);
    const sample = [...overruled, ...byModel("acted", REPLAYED.acted), ...byModel("ignored", REPLAYED.ignored)];
    const differences: Difference[] = [];
    let replayed = 0;
    for (const trigger of new Map(sample.map((one) => [one.id, one])).values()) {
      const past = hindsight.pastCase(trigger);
      if (!past) continue;
      const { choices: would } = await hindsight.rehearse(past, advice, this.model, signal);
      const standing = this.standing(trigger);
      const mistake = overruled.some(({ id }) => id === trigger.id) ? this.mistakeOn(trigger) : undefined;
      replayed++;
      if (mistake && sameChoices(would, past.expect))
        differences.push({ ...standing, was: mistake, would, mended: true });
      else if (!sameChoices(would, mistake ?? past.expect)) differences.push({ ...standing, would, mended: false });
    }
    return { replayed, differences };
  }

  private standing(trigger: Trigger): Pick<Difference, "trigger" | "was" | "confirmed"> {
    const evaluations = this.parts.journal.view.evaluations.current(trigger.id);
    const confirmed = evaluations.some(({ by, action }) => by === "human" || action !== "ignore");
    return { trigger: trigger.id, was: choicesOf(evaluations, trigger), confirmed };
  }

  private mistakeOn(trigger: Trigger): Choices {
    return choicesOf(
      this.parts.journal.view.evaluations.ofTrigger(trigger.id).filter(({ by }) => by === "model"),
      trigger,
    );
  }
}
