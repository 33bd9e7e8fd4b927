import { type Difference, type Draft, matches, type Rule } from "../../domain/draft";
import { sliceWhole } from "../../domain/text";
import type { Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";

const WEEK_MS = 7 * 86_400_000;
const MIN_MESSAGES = 20;
const PREFIX = { min: 8, max: 40 };
const MAX_REPLAYED = 2000;

export type Sketch = Pick<Draft, "tuning" | "examples" | "replayed" | "differences">;

/** A rule for the noisiest source that has none: a bot, or someone's messages that all start alike. */
export function sketchRule(
  view: View,
  now: number,
  differenceOf: (trigger: Trigger) => Omit<Difference, "would" | "mended">,
): Sketch | undefined {
  const known = view.drafts.all().flatMap(({ tuning }) => (tuning.kind === "rule" ? tuning : []));
  const groups = view.triggers.ignoredGroups(now - WEEK_MS, PREFIX.min, MIN_MESSAGES);
  for (const ids of groups) {
    const noise = ids.slice(-MIN_MESSAGES * 10).map((id) => view.triggers.get(id));
    const [first] = noise;
    if (!first || known.some((rule) => noise.some((trigger) => matches(rule, trigger)))) continue;
    const rule: Rule = { kind: "rule", place: first.place, from: first.from, startsWith: commonStart(noise) };
    const past = view.triggers.newestEvaluatedFrom(rule.from, rule.place, MAX_REPLAYED);
    const differences = past
      .filter((trigger) => matches(rule, trigger))
      .map((trigger): Difference => ({ ...differenceOf(trigger), would: [{ action: "ignore" }], mended: false }))
      .filter(({ was }) => was.some(({ action }) => action !== "ignore"));
    return { tuning: rule, examples: noise.slice(-5).map(({ id }) => id), replayed: past.length, differences };
  }
  return undefined;
}

/** Up to the first number, which a later message would not share. */
function commonStart([first, ...others]: Trigger[]): string {
  let start = sliceWhole(first?.text ?? "", 0, PREFIX.max).replace(/(?<=.{4})\d[^]*/, "");
  while (!others.every(({ text }) => text.startsWith(start))) start = sliceWhole(start, 0, start.length - 1);
  return start;
}
