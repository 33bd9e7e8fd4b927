import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";
import type { PageEvidence } from "../../src/api/board";
import { PICTURE_KINDS, type PictureKind } from "../../src/client/text/wording";
import { t, words } from "../l10n";
import { askEditor } from "../transport/editor";
import { Button, ErrorText, IconButton, Select } from "./controls";
import { usePictureUrl } from "./picture";
import { CommentablePicture } from "./picture-comment";

export interface ViewedPicture {
  /** The page's index. */
  page: number;
  kind: PictureKind;
}

interface PictureViewerProps {
  ticket: string;
  pages: PageEvidence[];
  viewed: ViewedPicture;
  /** Is called with nothing when the viewer closes. */
  onView: (viewed?: ViewedPicture) => void;
}

/** Shows one whole picture at a time, each in the same place, so that switching shows what has moved. */
export function PictureViewer({ ticket, pages, viewed, onView }: PictureViewerProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  useEffect(() => dialog.current?.querySelector<HTMLElement>("[aria-pressed=true]")?.focus(), [viewed.kind]);
  const page = pages[viewed.page];
  if (!page) return null;
  const pictures = PICTURE_KINDS.flatMap((kind) => (page[kind] ? { kind, id: page[kind].id } : []));
  const shown = pictures.find(({ kind }) => kind === viewed.kind) ?? pictures[0];
  const onKeyDown = ({ key, target }: KeyboardEvent): void => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step || !(target instanceof HTMLButtonElement)) return;
    const next = pictures.at((pictures.findIndex((picture) => picture === shown) + step) % pictures.length);
    if (next) onView({ ...viewed, kind: next.kind });
  };
  return (
    <dialog
      ref={dialog}
      className="picture-viewer stack"
      aria-label={t("Pictures")}
      onClose={() => onView()}
      onKeyDown={onKeyDown}
    >
      <div className="actions">
        {pictures.map(({ kind }) => (
          <button
            key={kind}
            type="button"
            className={kind === shown?.kind ? "primary" : "secondary"}
            aria-pressed={kind === shown?.kind}
            onClick={() => onView({ ...viewed, kind })}
          >
            {words.pictureKind(kind)}
          </button>
        ))}
        <IconButton icon="close" label={t("Close")} onClick={() => dialog.current?.close()} />
      </div>
      {pages.length > 1 && (
        <Select
          label={t("Page")}
          value={String(viewed.page)}
          options={pages.map(({ name }, index) => [String(index), name])}
          onChange={(index) => onView({ ...viewed, page: Number(index) })}
        />
      )}
      {pictures.map(({ kind, id }) => (
        <WholePicture key={kind + id} {...{ id, ticket, page, kind }} isHidden={kind !== shown?.kind} />
      ))}
      <code className="meta">{page.steps}</code>
      <div className="actions">
        <Button icon="screen-full" onClick={() => askEditor({ kind: "openPictures", ticket, page })}>
          {t("Open in the Editor")}
        </Button>
      </div>
    </dialog>
  );
}

interface WholePictureProps extends Omit<Parameters<typeof CommentablePicture>[0], "url"> {
  id: string;
  isHidden: boolean;
}

function WholePicture({ id, isHidden, ...picture }: WholePictureProps): ReactNode {
  const { url, error } = usePictureUrl(id);
  if (isHidden) return null;
  return url ? <CommentablePicture {...picture} url={url} /> : <ErrorText text={error} />;
}
