import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { Button } from "../components/controls";

/** A key or a click that comes sooner than this after an item appears was meant for what was there before. */
const MIN_VIEWING_MS = 400;

interface KeyButtonProps extends Pick<
  Parameters<typeof Button>[0],
  "look" | "icon" | "label" | "disabled" | "children"
> {
  /** A lower-case letter or a digit. */
  shortcut?: string;
  onPress: () => void;
}

/** A button that is also pressed by a single key, unless the person is typing or is holding the key down. */
export function KeyButton({ onPress, ...button }: KeyButtonProps): ReactNode {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (readShortcut(event) !== button.shortcut) return;
    // The letter must not end up in a box that the button gives the focus to.
    event.preventDefault();
    if (!event.repeat && !button.disabled) onPress();
  });
  useEffect(() => {
    window.addEventListener("keydown", onKeyDown);
    return () => window.removeEventListener("keydown", onKeyDown);
  }, []);
  return <Button {...button} onClick={onPress} />;
}

function readShortcut(event: KeyboardEvent): string | null {
  const { key, code, target } = event;
  const isTyping = target instanceof Element && target.matches("input, textarea, select");
  // One key may change the item, and must not then press a button of the next item too.
  if (isTyping || event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey)
    return null;
  // On a layout with no Latin letters, the key's place stands for its letter.
  return (/^[ -~]+$/.test(key) ? key : code.replace(/^(Key|Digit)/, "")).toLowerCase();
}

/** Whether this `content` has been on screen long enough to be seen. It is undefined while it is still loading. */
export function useHasBeenSeen(content: string | undefined): boolean {
  const [seen, setSeen] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSeen(content), MIN_VIEWING_MS);
    return () => {
      clearTimeout(timer);
      setSeen(undefined);
    };
  }, [content]);
  return content !== undefined && seen === content;
}
