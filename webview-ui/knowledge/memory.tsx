import { type ReactNode, useState } from "react";
import type { Note } from "../../src/api/board";
import { Banner, Button, ErrorText, IconButton, IconRow } from "../components/controls";
import { TicketLink } from "../components/ticket-link";
import { formatPerson } from "../format";
import { t } from "../l10n";
import { callApi, describeError, runCommand } from "../transport/editor";
import { useQuery, useSpecialists } from "../transport/queries";
import { useCheckoutState } from "../transport/saved-state";

export function MemoryTab(): ReactNode {
  const notes = useQuery("notes", {}).value?.filter(({ status }) => status === "active") ?? [];
  const { specialists, problems } = useSpecialists();
  // A specialist whose file was deleted still gets a group, so that its notes can be edited and forgotten.
  const names = new Set([
    ...specialists.map(({ name }) => name),
    ...notes.flatMap(({ specialist }) => specialist ?? []),
  ]);
  const getNotes = (name: string | null): Note[] => notes.filter(({ specialist }) => specialist === name);
  return (
    <>
      <NoteGroup heading={t("Team")} notes={getNotes(null)}>
        <NoteForm label={t("A note for the Router and every Worker")} />
      </NoteGroup>
      {[...names].map((name) => {
        const when = specialists.find((specialist) => specialist.name === name)?.when;
        const about = when ?? t("This specialist's file no longer exists.");
        return (
          <NoteGroup key={name} heading={name} about={about} notes={getNotes(name)}>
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
  children: ReactNode;
}

function NoteGroup({ heading, about, notes, children }: NoteGroupProps): ReactNode {
  const [editing, setEditing] = useCheckoutState<string | null>(`editing ${heading}`, null);
  const toggleEditing = ({ id }: Note): void => setEditing(editing === id ? null : id);
  return (
    <section className="group" aria-label={heading}>
      <h2>{heading}</h2>
      {about && <p className="meta">{about}</p>}
      <ul>
        {notes.map((note) => (
          <IconRow key={note.id} icon="bookmark">
            {editing === note.id ? (
              <NoteForm label={t("Edit")} note={note} onClose={() => setEditing(null)} />
            ) : (
              note.text
            )}
            <div className="summary">
              <NoteOrigin note={note} />
              <div className="tools">
                <IconButton icon="edit" label={t("Edit")} onClick={() => toggleEditing(note)} />
                <IconButton icon="trash" label={t("Forget")} onClick={() => callApi("forget", { note: note.id })} />
              </div>
            </div>
          </IconRow>
        ))}
      </ul>
      {children}
    </section>
  );
}

export function NoteOrigin({ note: { from, trigger, ticket } }: { note: Note }): ReactNode {
  return (
    <span className="meta">
      {formatPerson(from)}
      {trigger && ` · ${trigger}`}
      {ticket && " · "}
      {ticket && <TicketLink ticket={ticket} />}
    </span>
  );
}

interface NoteFormProps {
  label: string;
  /** The note that is being edited. Without one, the form adds a note. */
  note?: Note;
  specialist?: string;
  onClose?: () => void;
}

function NoteForm({ label, note, specialist, onClose }: NoteFormProps): ReactNode {
  const [typed, setTyped] = useCheckoutState<{ text: string } | null>(`note ${note?.id ?? specialist ?? ""}`, null);
  const text = typed?.text ?? note?.text ?? "";
  const close = (): void => {
    setTyped(null);
    onClose?.();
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
        save().catch((reason: unknown) => setError(describeError(reason)));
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
        onKeyDown={({ key }) => key === "Escape" && onClose && close()}
      />
      <ErrorText text={error} />
    </form>
  );
}
