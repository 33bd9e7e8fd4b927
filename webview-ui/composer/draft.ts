import { useCallback, useEffect, useRef, useState } from "react";
import type { Trigger } from "../../src/api/board";
import { t } from "../l10n";
import { askEditor, describeError } from "../transport/editor";
import { useCheckoutState } from "../transport/saved-state";

/** No kind of attachment may be larger, so such a file is not even read. */
const MAX_FILE_BYTES = 5_000_000;

interface DraftFile {
  id: string;
  name: string;
  isPicture: boolean;
}

export interface MessageDraft {
  text: string;
  files: DraftFile[];
  planFirst?: boolean;
  specialist?: string;
  agent?: string;
  /** Set while the draft is being sent. A reloaded page sends again with the same key, so nothing is stored twice. */
  key?: string;
}

const EMPTY_DRAFT: MessageDraft = { text: "", files: [] };

export interface DraftTarget {
  /** The ticket that gets the message as a follow-up. */
  ticket?: string;
  /** For a new request, the ticket that the new ticket builds on. */
  after?: string;
  onSent?: (trigger: Trigger) => void;
}

interface DraftControls {
  draft: MessageDraft;
  error: string | undefined;
  change: (part: Partial<MessageDraft>) => void;
  attach: (files: FileList | null) => void;
  remove: (file: DraftFile) => Promise<unknown>;
  send: () => void;
}

/** The keys that this page has sent, so that a draft whose composer moves to another place is not sent again. */
const sentKeys = new Set<string>();

/** Holds a message that is being written. Its text and attachments survive reloads until the message is stored. */
export function useDraft({ ticket, after, onSent }: DraftTarget): DraftControls {
  const [draft, setDraft] = useCheckoutState(`draft ${ticket ?? after ?? "new"}`, EMPTY_DRAFT);
  const [error, setError] = useState<string>();
  /** Resolves when the files that are being attached are saved, to whether all of them could be. */
  const attaching = useRef(Promise.resolve(true));
  const showFailure = useCallback((reason: unknown): false => {
    setError(describeError(reason));
    return false;
  }, []);

  useEffect(() => {
    const { text, files, key, planFirst, specialist, agent } = draft;
    if (key === undefined || sentKeys.has(key)) return;
    sentKeys.add(key);
    const target = ticket ? { ticket } : { after, planFirst, specialist, agent };
    askEditor({ kind: "send", text, files, key, ...target }).then(
      (trigger) => {
        setDraft(EMPTY_DRAFT);
        for (const { id } of files) void askEditor({ kind: "deleteDraftFile", id });
        onSent?.(trigger as Trigger);
      },
      (reason: unknown) => {
        setDraft({ ...draft, key: undefined });
        showFailure(reason);
      },
    );
  }, [draft, setDraft, ticket, after, onSent, showFailure]);

  // A draft that is being sent cannot be edited.
  const edit = (part: (last: MessageDraft) => Partial<MessageDraft>): void => {
    setDraft((last) => (last.key === undefined ? { ...last, ...part(last) } : last));
  };
  const saveAll = async (chosen: File[]): Promise<boolean> => {
    const outcomes = chosen.map((file) =>
      saveDraftFile(file).then((saved) => {
        edit(({ files }) => ({ files: [...files, saved] }));
        return true;
      }, showFailure),
    );
    return (await Promise.all(outcomes)).every(Boolean);
  };
  return {
    draft,
    error,
    change(part): void {
      setError(undefined);
      edit(() => part);
    },
    attach(files): void {
      const chosen = [...(files ?? [])];
      if (chosen.length === 0 || draft.key !== undefined) return;
      setError(undefined);
      const saved = attaching.current.then(() => saveAll(chosen));
      attaching.current = saved;
      void saved.then(() => attaching.current === saved && (attaching.current = Promise.resolve(true)));
    },
    async remove({ id }): Promise<void> {
      if (draft.key !== undefined) return;
      setError(undefined);
      edit(({ files }) => ({ files: files.filter((file) => file.id !== id) }));
      await askEditor({ kind: "deleteDraftFile", id });
    },
    send(): void {
      // A file that is still being read goes with the message, and one that cannot be read holds it back.
      void attaching.current.then((attached) => {
        if (!attached) return;
        setError(undefined);
        edit(() => ({ key: crypto.randomUUID() }));
      });
    },
  };
}

async function saveDraftFile(file: File): Promise<DraftFile> {
  const { name, size, type } = file;
  if (size > MAX_FILE_BYTES) throw new Error(t("{0} is larger than 5 MB, so it cannot be attached.", name));
  const base64 = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,?/, ""));
    reader.onerror = () => reject(new Error(t("{0} cannot be read.", name)));
    reader.readAsDataURL(file);
  });
  const id = (await askEditor({ kind: "saveDraftFile", base64 })) as string;
  return { id, name, isPicture: /^image\/(png|jpeg|gif|webp)$/.test(type) };
}
