import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import type { Trigger, Upload } from "../src/api/board";
import { Button, Icon, Problem } from "./controls";
import { request } from "./editor";
import { useKept, useRoster } from "./live";
import { t } from "./words";

/** The key code of any key that an input method has taken. */
const IME_KEY = 229;
/** No kind of attachment may be larger, so such a file is not even read. */
const MAX_BYTES = 5_000_000;

interface ComposerProps {
  label: string;
  placeholder: string;
  /** The ticket that it speaks to, or else the one that its new ticket comes `after`. */
  ticket?: string;
  after?: string;
  small?: boolean;
  onSent?: (trigger: Trigger) => void;
}

/** The text stays in the box until it is stored. */
export function Composer({ label, placeholder, ticket, after, small, onSent }: ComposerProps): ReactNode {
  const [text, setText] = useKept(`draft ${ticket ?? after ?? "new"}`, "");
  const [uploads, setUploads] = useState<Upload[]>([]);
  const [planFirst, setPlanFirst] = useState(false);
  const [specialist, setSpecialist] = useState<string>();
  const [sending, setSending] = useState(false);
  const [error, setError] = useState<string>();
  const picker = useRef<HTMLInputElement>(null);
  const fail = (reason: unknown): void => setError((reason as Error).message);

  const send = async (): Promise<void> => {
    if (sending) return;
    setSending(true);
    try {
      const trigger = (await request({ kind: "send", text, ticket, after, uploads, planFirst, specialist })) as Trigger;
      setText("");
      setUploads([]);
      setPlanFirst(false);
      setSpecialist(undefined);
      setError(undefined);
      onSent?.(trigger);
    } catch (reason) {
      fail(reason);
    }
    setSending(false);
  };

  const attach = (files: FileList | null): void => {
    setError(undefined);
    Promise.all([...(files ?? [])].map(read)).then((more) => setUploads((known) => [...known, ...more]), fail);
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- Safari ends the composition before this event, and only keyCode tells.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || event.keyCode === IME_KEY) return;
    event.preventDefault();
    void send();
  };

  return (
    <div>
      <div className={small ? "composer small" : "composer"}>
        <textarea
          aria-label={label}
          placeholder={placeholder}
          rows={1}
          value={text}
          readOnly={sending}
          onChange={({ target }) => {
            setText(target.value);
            setError(undefined);
          }}
          onKeyDown={onKeyDown}
          onPaste={({ clipboardData }) => attach(clipboardData.files)}
          onDrop={(event) => {
            if (event.dataTransfer.files.length > 0) event.preventDefault();
            attach(event.dataTransfer.files);
          }}
        />
        <div className="tools">
          {!small && (
            <Button look="quiet" icon="attach" label={t("Attach Files")} onClick={() => picker.current?.click()} />
          )}
          {!ticket && (
            <button type="button" className="quiet" aria-pressed={planFirst} onClick={() => setPlanFirst(!planFirst)}>
              <Icon name="checklist" /> {t("Plan first")}
            </button>
          )}
          {!ticket && <SpecialistPicker value={specialist} onChange={setSpecialist} />}
          <button
            type="button"
            className="quiet send"
            aria-label={t("Send")}
            title={t("Send (Enter)")}
            onClick={() => void send()}
          >
            <Icon name={sending ? "loading" : "send"} />
          </button>
        </div>
      </div>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          attach(target.files);
          target.value = "";
        }}
      />
      <div className="actions">
        {uploads.map(({ name }, index) => (
          <Button
            key={index}
            icon="close"
            label={t("Remove {0}", name)}
            onClick={() => setUploads(uploads.toSpliced(index, 1))}
          >
            {name}
          </Button>
        ))}
      </div>
      <Problem text={error} />
    </div>
  );
}

function SpecialistPicker({ value, onChange }: { value?: string; onChange: (name?: string) => void }): ReactNode {
  const { specialists } = useRoster();
  return (
    specialists.length > 0 && (
      <select
        aria-label={t("Specialist")}
        value={value ?? ""}
        onChange={({ target }) => onChange(target.value || undefined)}
      >
        <option value="">{t("Anyone")}</option>
        {specialists.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    )
  );
}

function read(file: File): Promise<Upload> {
  return new Promise((resolve, reject) => {
    if (file.size > MAX_BYTES)
      return reject(new Error(t("{0} is larger than 5 MB, so it cannot be attached.", file.name)));
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, base64: (reader.result as string).replace(/^[^,]*,?/, "") });
    reader.onerror = () => reject(new Error(t("{0} cannot be read.", file.name)));
    reader.readAsDataURL(file);
  });
}
