import { type ReactNode, useEffect } from "react";
import { Banner, Button } from "../components/controls";
import { formatWhen } from "../format";
import { t } from "../l10n";
import { vscodeApi } from "../transport/editor";
import { useQuery } from "../transport/queries";
import { useSavedState } from "../transport/saved-state";

const MIN_ABSENCE_MS = 30 * 60_000;
const RECORD_INTERVAL_MS = 10_000;
const ACTIVITY_EVENTS = ["pointermove", "keydown", "focus"];

export interface Absence {
  /** When a long absence began, or 0 if there is none to recap. */
  since: number;
  dismiss: () => void;
}

/** Records when the person last used the board, and notices when they return after a long time. */
export function useAbsence(): Absence {
  const [since, setSince] = useSavedState("absentSince", 0);
  useEffect(() => {
    const recordActivity = (): void => {
      const state = vscodeApi.getState();
      const [now, seenAt] = [Date.now(), state?.seenAt as number | undefined];
      if (seenAt !== undefined && now - seenAt < RECORD_INTERVAL_MS) return;
      vscodeApi.setState({ ...state, seenAt: now });
      if (seenAt !== undefined && now - seenAt >= MIN_ABSENCE_MS) setSince(seenAt);
    };
    recordActivity();
    for (const event of ACTIVITY_EVENTS) window.addEventListener(event, recordActivity);
    return () => {
      for (const event of ACTIVITY_EVENTS) window.removeEventListener(event, recordActivity);
    };
  }, [setSince]);
  return { since, dismiss: () => setSince(0) };
}

export function AbsenceRecap({ since, dismiss }: Absence): ReactNode {
  const recap = useQuery("recap", { since }).value;
  const { created = 0, done = 0, failed = 0, closed = 0 } = recap ?? {};
  useEffect(() => {
    if (recap && !Object.values(recap).some(Boolean)) dismiss();
  }, [recap, dismiss]);
  const facts = [
    created > 0 && t("{0} new", created),
    done > 0 && t("{0} done", done),
    failed > 0 && t("{0} failed", failed),
    closed > 0 && t("{0} closed", closed),
  ].filter(Boolean);
  if (facts.length === 0) return null;
  return (
    <Banner tone="info" actions={<Button onClick={dismiss}>{t("Got It")}</Button>}>
      {t("Since {0}: {1}", formatWhen(since), facts.join(", "))}
    </Banner>
  );
}
