import { type ReactNode, useEffect, useState } from "react";
import { Button } from "../components/controls";
import { useShortcut } from "../components/shortcut";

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

/** A button that is also pressed by a single key. */
export function KeyButton({ onPress, ...button }: KeyButtonProps): ReactNode {
  useShortcut(button.shortcut, () => button.disabled || onPress());
  return <Button {...button} onClick={onPress} />;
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
