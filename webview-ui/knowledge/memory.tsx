import { type ReactNode, useState } from "react";
import type { Note } from "../../src/api/board";
import { Banner, Button, ErrorText, Icon } from "../components/controls";
import { formatTicketId } from "../format";
import type { TabProps } from "../home/lists";
import { t } from "../l10n";
import type { OpenTicket } from "../navigation";
import { callApi, runCommand } from "../transport/editor";
import { useCheckoutState, useQuery, useSpecialists } from "../transport/queries";

export function MemoryTab({ open }: TabProps): ReactNode {
  const notes = useQuery("notes", {}).value?.filter(({ status }) => status === "active") ?? [];
  const { specialists, problems } = useSpecialists();
  // Notes outlast their specialist's file, and must stay within reach.
  const names = new Set([
    ...specialists.map(({ name }) => name),
    ...notes.flatMap(({ specialist }) => specialist ?? []),
  ]);
  const of = (name: string | null): Note[] => notes.filter(({ specialist }) => specialist === name);
  return (
    <>
      <NoteGroup heading={t("Team")} notes={of(null)} open={open}>
        <NoteForm label={t("A note for the Router and every Worker")} />
      </NoteGroup>
      {[...names].map((name) => {
        const when = specialists.find((specialist) => specialist.name === name)?.when;
        return (
          <NoteGroup
            key={name}
            heading={name}
            about={when ?? t("This specialist's file no longer exists.")}
            notes={of(name)}
            open={open}
          >
            {when && <NoteForm label={t("A note for {0}", name)} specialist={name} />}
          </NoteGroup>
        );
      })}
      {problems.map((problem) => (
        <Banner key={problem} tone="warning">
          {problem}
        </Banner>
      ))}
      <p className="inset">
        <Button icon="add" onClick={() => runCommand("addSpecialist")}>
          {t("Add a Specialist")}
        </Button>
      </p>
    </>
  );
}

interface NoteGroupProps {
  heading: string;
  about?: string;
  notes: Note[];
  open: OpenTicket;
  children: ReactNode;
}

function NoteGroup({ heading, about, notes, open, children }: NoteGroupProps): ReactNode {
  const [editing, setEditing] = useCheckoutState<string | null>(`editing ${heading}`, null);
  return (
    <section className="group" aria-label={heading}>
      <h2>{heading}</h2>
      {about && <p className="meta">{about}</p>}
      <ul>
        {notes.map((note) => (
          <li key={note.id} className="row">
            <span className="status">
              <Icon name="bookmark" />
            </span>
            <div className="body">
              {editing === note.id ? (
                <NoteForm label={t("Edit")} note={note} done={() => setEditing(null)} />
              ) : (
                note.text
              )}
              <div className="summary">
                <NoteOrigin note={note} open={open} />
                <div className="tools">
                  <Button
                    look="quiet"
                    icon="edit"
                    label={t("Edit")}
                    onClick={() => setEditing(editing === note.id ? null : note.id)}
                  />
                  <Button
                    look="quiet"
                    icon="trash"
                    label={t("Forget")}
                    onClick={() => callApi("forget", { note: note.id })}
                  />
                </div>
              </div>
            </div>
          </li>
        ))}
      </ul>
      {children}
    </section>
  );
}

export function NoteOrigin({ note: { from, trigger, ticket }, open }: { note: Note; open: OpenTicket }): ReactNode {
  return (
    <span className="meta">
      {from === "user" ? t("You") : from}
      {trigger && ` · ${trigger}`}
      {ticket && " · "}
      {ticket && (
        <Button look="link" onClick={() => open(ticket)}>
          <code>{formatTicketId(ticket)}</code>
        </Button>
      )}
    </span>
  );
}

interface NoteFormProps {
  label: string;
  /** The one that it rewrites. */
  note?: Note;
  specialist?: string;
  done?: () => void;
}

function NoteForm({ label, note, specialist, done }: NoteFormProps): ReactNode {
  const [typed, setTyped] = useCheckoutState<{ text: string } | null>(`note ${note?.id ?? specialist ?? ""}`, null);
  const text = typed?.text ?? note?.text ?? "";
  const close = (): void => {
    setTyped(null);
    done?.();
  };
  const [error, setError] = useState<string>();
  const save = async (): Promise<void> => {
    await callApi("remember", { text, note: note?.id, specialist });
    close();
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        save().catch((reason: unknown) => setError((reason as Error).message));
      }}
    >
      <input
        type="text"
        aria-label={label}
        placeholder={label}
        autoFocus={note !== undefined}
        value={text}
        onChange={({ target }) => {
          setTyped({ text: target.value });
          setError(undefined);
        }}
        onKeyDown={({ key }) => key === "Escape" && done && close()}
      />
      <ErrorText text={error} />
    </form>
  );
}
