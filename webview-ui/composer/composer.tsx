import { type KeyboardEvent, type ReactNode, useRef } from "react";
import { Button, ErrorText, Icon } from "../components/controls";
import { t, words } from "../l10n";
import { useQuery, useSpecialists } from "../transport/queries";
import { type DraftTarget, type MessageDraft, useDraft } from "./draft";
import { UnroutedMessages } from "./unrouted";

/** The key code of any key that an input method has taken. */
const IME_KEY_CODE = 229;

interface ComposerProps extends DraftTarget {
  label: string;
  placeholder: string;
  small?: boolean;
}

export function Composer({ label, placeholder, small, ...target }: ComposerProps): ReactNode {
  const { ticket } = target;
  const { draft, error, change, attach, remove, send } = useDraft(target);
  const { text, files, planFirst = false, specialist } = draft;
  const sending = draft.key !== undefined;
  const picker = useRef<HTMLInputElement>(null);

  const onKeyDown = (event: KeyboardEvent): void => {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- Safari ends the composition before this event, and only keyCode tells.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || event.keyCode === IME_KEY_CODE)
      return;
    event.preventDefault();
    send();
  };

  return (
    <div>
      {ticket && <UnroutedMessages ticket={ticket} />}
      <div className={small ? "composer small" : "composer"}>
        <textarea
          aria-label={label}
          placeholder={placeholder}
          rows={1}
          value={text}
          readOnly={sending}
          onChange={({ target }) => change({ text: target.value })}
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
            <button
              type="button"
              className="quiet"
              aria-pressed={planFirst}
              onClick={() => change({ planFirst: !planFirst })}
            >
              <Icon name="checklist" /> {t("Plan first")}
            </button>
          )}
          {!ticket && <SpecialistPicker value={specialist} onChange={(name) => change({ specialist: name })} />}
          <button type="button" className="quiet send" aria-label={t("Send")} title={t("Send (Enter)")} onClick={send}>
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
        {files.map((file) => (
          <Button key={file.id} icon="close" label={t("Remove {0}", file.name)} onClick={() => remove(file)}>
            {file.name}
          </Button>
        ))}
      </div>
      {files.some(({ isPicture }) => isPicture) && <PictureWarning draft={draft} ticket={ticket} />}
      <ErrorText text={error} />
    </div>
  );
}

function PictureWarning({ draft: { files, specialist }, ticket }: { draft: MessageDraft; ticket?: string }): ReactNode {
  const model = useQuery("workerModel", ticket ? { directive: { action: "attach", ticket } } : { specialist }).value;
  const names = files.flatMap(({ name, isPicture }) => (isPicture ? name : []));
  return (
    model?.seesPictures === false && (
      <p className="conflict" role="status">
        <Icon name="warning" /> {words.unseenPictures(names, model.name)}
      </p>
    )
  );
}

/** A draft's specialist stays on the list when its file is gone, so that the list shows what would be sent. */
function SpecialistPicker({ value, onChange }: { value?: string; onChange: (name?: string) => void }): ReactNode {
  const names = new Set([...useSpecialists().specialists.map(({ name }) => name), ...(value ? [value] : [])]);
  return (
    names.size > 0 && (
      <select
        aria-label={t("Specialist")}
        value={value ?? ""}
        onChange={({ target }) => onChange(target.value || undefined)}
      >
        <option value="">{t("Any specialist")}</option>
        {[...names].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    )
  );
}
