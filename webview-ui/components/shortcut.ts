import { useEffect, useEffectEvent } from "react";

/** Calls `onPress` when this letter or digit is pressed, unless the person is typing, is in a dialog or holds the key down. */
export function useShortcut(shortcut: string | undefined, onPress: () => void): void {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (readShortcut(event) !== shortcut) return;
    // The letter must not end up in a box that `onPress` gives the focus to.
    event.preventDefault();
    if (!event.repeat) onPress();
  });
  useEffect(() => {
    window.addEventListener("keydown", onKeyDown);
    return () => window.removeEventListener("keydown", onKeyDown);
  }, []);
}

function readShortcut(event: KeyboardEvent): string | null {
  const { key, code, target } = event;
  const isElsewhere = target instanceof Element && target.closest("input, textarea, select, dialog") !== null;
  // One key may change the item, and must not then press a button of the next item too.
  if (isElsewhere || event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey)
    return null;
  // On a layout with no Latin letters, the key's place stands for its letter.
  return (/^[ -~]+$/.test(key) ? key : code.replace(/^(Key|Digit)/, "")).toLowerCase();
}
