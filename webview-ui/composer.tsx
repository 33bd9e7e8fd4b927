import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { Trigger } from "../src/api/board";
import { Icon, Problem } from "./controls";
import { request } from "./editor";
import { useKept } from "./live";

/** The key code of any key that an input method has taken. */
const IME_KEY = 229;

interface ComposerProps {
  label: string;
  placeholder: string;
  ticket?: string;
  onSent?: (trigger: Trigger) => void;
}

/** The text stays in the box until it is stored. */
export function Composer({ label, placeholder, ticket, onSent }: ComposerProps): ReactNode {
  const [text, setText] = useKept(`draft ${ticket ?? "new"}`, "");
  const [sending, setSending] = useState(false);
  const [error, setError] = useState<string>();

  const send = async (): Promise<void> => {
    if (sending) return;
    setSending(true);
    try {
      const trigger = (await request({ kind: "send", text, ticket })) as Trigger;
      setText("");
      setError(undefined);
      onSent?.(trigger);
    } catch (reason) {
      setError((reason as Error).message);
    }
    setSending(false);
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- Safari ends the composition before this event, and only keyCode tells.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || event.keyCode === IME_KEY) return;
    event.preventDefault();
    void send();
  };

  return (
    <div>
      <div className="composer">
        <textarea
          aria-label={label}
          placeholder={placeholder}
          rows={2}
          value={text}
          readOnly={sending}
          onChange={({ target }) => {
            setText(target.value);
            setError(undefined);
          }}
          onKeyDown={onKeyDown}
        />
        <button type="button" className="quiet" aria-label="Send" title="Send (Enter)" onClick={() => void send()}>
          <Icon name={sending ? "loading" : "send"} />
        </button>
      </div>
      <Problem text={error} />
    </div>
  );
}
