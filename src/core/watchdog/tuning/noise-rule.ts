import type { Trigger } from "../../../domain/messages/trigger";
import {
  type IgnoreRule,
  matchesIgnoreRule,
  type RoutingDifference,
  type TuningDraft,
} from "../../../domain/watchdog/draft";
import { sliceWholeCharacters } from "../../../lib/text";
import type { View } from "../../../store/view";

const WEEK_MS = 7 * 86_400_000;
const MIN_MESSAGES = 20;
const PREFIX_CHARS = { min: 8, max: 40 };
const MAX_REPLAYED = 2000;

export type DraftContent = Pick<TuningDraft, "tuning" | "examples" | "replayed" | "differences">;

/** Drafts an ignore rule for the noisiest source that has none: a bot, or a sender whose messages all begin alike. */
export function draftNoiseRule(
  view: View,
  now: number,
  currentDecision: (trigger: Trigger) => Omit<RoutingDifference, "would" | "mended">,
): DraftContent | undefined {
  const existingRules = view.drafts.all().flatMap(({ tuning }) => (tuning.kind === "rule" ? tuning : []));
  for (const ids of view.triggers.ignoredGroups(now - WEEK_MS, PREFIX_CHARS.min, MIN_MESSAGES)) {
    const noise = ids.slice(-MIN_MESSAGES * 10).map((id) => view.triggers.get(id));
    const [first] = noise;
    if (!first || existingRules.some((rule) => noise.some((trigger) => matchesIgnoreRule(rule, trigger)))) continue;
    const rule: IgnoreRule = { kind: "rule", place: first.place, from: first.from, startsWith: commonPrefix(noise) };
    const past = view.triggers.newestEvaluatedFrom(rule.from, rule.place, MAX_REPLAYED);
    const differences = past
      .filter((trigger) => matchesIgnoreRule(rule, trigger))
      .map((trigger): RoutingDifference => ({
        ...currentDecision(trigger),
        would: [{ action: "ignore" }],
        mended: false,
      }))
      .filter(({ was }) => was.some(({ action }) => action !== "ignore"));
    return { tuning: rule, examples: noise.slice(-5).map(({ id }) => id), replayed: past.length, differences };
  }
  return undefined;
}

/** The prefix ends before a number, because a later message would have a different one. */
function commonPrefix([first, ...others]: Trigger[]): string {
  let prefix = sliceWholeCharacters(first?.text ?? "", 0, PREFIX_CHARS.max).replace(/(?<=.{4})\d[^]*/, "");
  while (!others.every(({ text }) => text.startsWith(prefix)))
    prefix = sliceWholeCharacters(prefix, 0, prefix.length - 1);
  return prefix;
}
