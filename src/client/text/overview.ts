import type { MergedFigures } from "../../domain/tickets/overview";
import type { Translate } from "./translate";

const NO_VALUE = "–";

/** Returns each figure's name and value. */
export function listMergedFigures(
  t: Translate,
  { count, withoutRework, interruptions, medianAttentionMs }: MergedFigures,
  formatTime: (ms: number) => string,
): [string, string][] {
  return [
    [t("Merged tickets"), String(count)],
    [t("Merged with no rework"), count > 0 ? `${Math.round((100 * withoutRework) / count)}%` : NO_VALUE],
    [t("Interruptions per merged ticket"), count > 0 ? (interruptions / count).toFixed(2) : NO_VALUE],
    [t("Median time per merged ticket"), medianAttentionMs === undefined ? NO_VALUE : formatTime(medianAttentionMs)],
  ];
}

export function describeMeasuredTime(t: Translate, { measured, count }: MergedFigures): string {
  return t(
    "Time was measured for {0} of {1} merged tickets. It counts while a ticket's page, inbox item or diff is in use in a focused window, and stops after a minute without input. Time in Chat, a terminal, a worktree or a browser is not measured.",
    measured,
    count,
  );
}
