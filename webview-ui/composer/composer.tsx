import { type KeyboardEvent, type ReactNode, useRef } from "react";
import { listUsableAgents, OWN_WORKER } from "../../src/client/text/wording";
import { Button, Caution, ErrorText, Icon, IconButton, Select } from "../components/controls";
import { t, words } from "../l10n";
import { useAgents, useQuery, useSpecialists } from "../transport/queries";
import { type DraftTarget, type MessageDraft, useDraft } from "./draft";
import { UnroutedMessages } from "./unrouted";

/** Browsers report this key code for any key that an input method (IME) has handled. */
const IME_KEY_CODE = 229;

interface ComposerProps extends DraftTarget {
  label: string;
  placeholder?: string;
  small?: boolean;
}

/** The box in which a person writes a request or a follow-up. */
export function Composer({ label, placeholder = label, small, ...target }: ComposerProps): ReactNode {
  const { ticket } = target;
  const { draft, error, change, attach, remove, send } = useDraft(target);
  const { text, files, planFirst = false, specialist } = draft;
  const isSending = draft.key !== undefined;
  const fileInput = useRef<HTMLInputElement>(null);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (!isSendKey(event)) return;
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
          readOnly={isSending}
          onChange={({ target }) => change({ text: target.value })}
          onKeyDown={onKeyDown}
          onPaste={({ clipboardData }) => attach(clipboardData.files)}
          onDrop={(event) => {
            if (event.dataTransfer.files.length > 0) event.preventDefault();
            attach(event.dataTransfer.files);
          }}
        />
        <div className="tools">
          {!small && <IconButton icon="attach" label={t("Attach Files")} onClick={() => fileInput.current?.click()} />}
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
          {!ticket && <AgentPicker agent={draft.agent} onChange={(name) => change({ agent: name })} />}
          <button type="button" className="quiet send" aria-label={t("Send")} title={t("Send (Enter)")} onClick={send}>
            <Icon name={isSending ? "loading" : "send"} />
          </button>
        </div>
      </div>
      <input
        ref={fileInput}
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

export function isSendKey(event: KeyboardEvent): boolean {
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Safari ends the composition before this event, and only keyCode tells.
  const isComposing = event.nativeEvent.isComposing || event.keyCode === IME_KEY_CODE;
  return event.key === "Enter" && !event.shiftKey && !isComposing;
}

function PictureWarning({ draft, ticket }: { draft: MessageDraft; ticket?: string }): ReactNode {
  const { files, specialist, agent } = draft;
  const model = useQuery(
    "workerModel",
    ticket ? { directive: { action: "attach", ticket } } : { specialist, agent },
  ).value;
  const names = files.flatMap(({ name, isPicture }) => (isPicture ? name : []));
  return model?.seesPictures === false && <Caution role="status">{words.unseenPictures(names, model.name)}</Caution>;
}

/** A draft's specialist stays on the list when its file is gone, so that the list shows what would be sent. */
function SpecialistPicker({ value, onChange }: { value?: string; onChange: (name?: string) => void }): ReactNode {
  const names = new Set([...useSpecialists().specialists.map(({ name }) => name), ...(value ? [value] : [])]);
  if (names.size === 0) return null;
  const options = [["", t("No specialist")] as const, ...[...names].map((name) => [name, name] as const)];
  const select = (name: string): void => onChange(name || undefined);
  return <Select label={t("Specialist")} value={value ?? ""} options={options} onChange={select} />;
}

/** Shows only where there is a choice. Its first entry leaves the choice to the specialist and the settings. */
function AgentPicker({ agent, onChange }: { agent?: string; onChange: (name?: string) => void }): ReactNode {
  const options = useAgents();
  const labels = new Map(options && listUsableAgents(options).map(({ name, label }) => [name, label]));
  if (labels.size === 0 && !agent && (options?.defaultAgent ?? OWN_WORKER) === OWN_WORKER) return null;
  labels.set(OWN_WORKER, t("Superagent's own Worker"));
  if (agent && !labels.has(agent)) labels.set(agent, agent);
  const select = (name: string): void => onChange(name || undefined);
  return (
    <Select label={t("Agent")} value={agent ?? ""} options={[["", t("Default agent")], ...labels]} onChange={select} />
  );
}
