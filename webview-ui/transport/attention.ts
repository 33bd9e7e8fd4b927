import { useEffect } from "react";
import { askEditor } from "./editor";

const MIN_INTERVAL_MS = 2000;
const ACTIVITY_EVENTS = ["focus", "keydown", "pointermove", "wheel"];

/** Tells the editor while the person is active on a ticket, so that their time can be measured. */
export function useAttention(ticket: string | undefined): void {
  useEffect(() => {
    if (ticket === undefined) return;
    let sentAt = -Infinity;
    const noteActivity = (): void => {
      if (performance.now() - sentAt < MIN_INTERVAL_MS) return;
      sentAt = performance.now();
      void askEditor({ kind: "attention", ticket });
    };
    const leave = (): void => {
      sentAt = -Infinity;
      void askEditor({ kind: "attention" });
    };
    const listening = new AbortController();
    const { signal } = listening;
    for (const event of ACTIVITY_EVENTS) window.addEventListener(event, noteActivity, { signal, passive: true });
    window.addEventListener("blur", leave, { signal });
    if (document.hasFocus()) noteActivity();
    return () => {
      listening.abort();
      leave();
    };
  }, [ticket]);
}
