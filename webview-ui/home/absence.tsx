import { type ReactNode, useEffect } from "react";
import { Banner, Button } from "../components/controls";
import { formatWhen } from "../format";
import { t } from "../l10n";
import { vscodeApi } from "../transport/editor";
import { useQuery, useSavedState } from "../transport/queries";

const MIN_ABSENCE_MS = 30 * 60_000;
const RECORD_INTERVAL_MS = 10_000;
const ACTIVITY_EVENTS = ["pointermove", "keydown", "focus"];

/** Notes when the person last used the board. Returns when a long gap began, until they have read what it held. */
export function useAbsence(): { since: number; read: () => void } {
  const [since, setSince] = useSavedState("absentSince", 0);
  useEffect(() => {
    const notice = (): void => {
      const state = vscodeApi.getState();
      const [now, seenAt] = [Date.now(), state?.seenAt as number | undefined];
      if (seenAt !== undefined && now - seenAt < RECORD_INTERVAL_MS) return;
      vscodeApi.setState({ ...state, seenAt: now });
      if (seenAt !== undefined && now - seenAt >= MIN_ABSENCE_MS) setSince(seenAt);
    };
    notice();
    for (const sign of ACTIVITY_EVENTS) window.addEventListener(sign, notice);
    return () => {
      for (const sign of ACTIVITY_EVENTS) window.removeEventListener(sign, notice);
    };
  }, [setSince]);
  return { since, read: () => setSince(0) };
}

export function AbsenceRecap({ since, read }: ReturnType<typeof useAbsence>): ReactNode {
  const recap = useQuery("recap", { since }).value;
  const { created = 0, done = 0, failed = 0, closed = 0 } = recap ?? {};
  useEffect(() => {
    if (recap && !Object.values(recap).some(Boolean)) read();
  }, [recap, read]);
  const facts = [
    created > 0 && t("{0} new", created),
    done > 0 && t("{0} done", done),
    failed > 0 && t("{0} failed", failed),
    closed > 0 && t("{0} closed", closed),
  ].filter(Boolean);
  return (
    facts.length > 0 && (
      <Banner tone="info" actions={<Button onClick={read}>{t("Got It")}</Button>}>
        {t("Since {0}: {1}", formatWhen(since), facts.join(", "))}
      </Banner>
    )
  );
}
