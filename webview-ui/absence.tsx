import { type ReactNode, useEffect } from "react";
import { Banner, Button } from "./controls";
import { editor } from "./editor";
import { when } from "./format";
import { useKept, useQuery } from "./live";
import { t } from "./words";

const ABSENCE_MS = 30 * 60_000;
const NOTICED_EVERY_MS = 10_000;
const SIGNS = ["pointermove", "keydown", "focus"];

/** Notes when the person last used the board. Returns when a long gap began, until they have read what it held. */
export function useAbsence(): { since: number; read: () => void } {
  const [since, setSince] = useKept("absentSince", 0);
  useEffect(() => {
    const notice = (): void => {
      const state = editor.getState();
      const [now, seenAt] = [Date.now(), state?.seenAt as number | undefined];
      if (seenAt !== undefined && now - seenAt < NOTICED_EVERY_MS) return;
      editor.setState({ ...state, seenAt: now });
      if (seenAt !== undefined && now - seenAt >= ABSENCE_MS) setSince(seenAt);
    };
    notice();
    for (const sign of SIGNS) window.addEventListener(sign, notice);
    return () => {
      for (const sign of SIGNS) window.removeEventListener(sign, notice);
    };
  }, [setSince]);
  return { since, read: () => setSince(0) };
}

export function Absence({ since, read }: ReturnType<typeof useAbsence>): ReactNode {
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
        {t("Since {0}: {1}", when(since), facts.join(", "))}
      </Banner>
    )
  );
}
