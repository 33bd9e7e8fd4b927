import { type ReactNode, useState } from "react";
import type { PageEvidence } from "../../src/api/board";
import type { PictureKind } from "../../src/client/text/wording";
import { t, words } from "../l10n";
import { Meta } from "./controls";
import { CloseUp } from "./picture";
import { PictureViewer, type ViewedPicture } from "./picture-viewer";
import { useShortcut } from "./shortcut";

const ENLARGE_KEY = "i";

/** Shows each page of a result before and after the change. */
export function ResultPictures({ ticket, pages: all = [] }: { ticket: string; pages?: PageEvidence[] }): ReactNode {
  const [viewed, setViewed] = useState<ViewedPicture>();
  const pages = all.filter(({ before, after }) => before ?? after);
  useShortcut(pages.length > 0 ? ENLARGE_KEY : undefined, () => setViewed({ page: 0, kind: "after" }));
  if (pages.length === 0) return null;
  return (
    <>
      <h2>
        {t("Pictures")} <kbd title={t("Enlarge")}>{ENLARGE_KEY.toUpperCase()}</kbd>
      </h2>
      {pages.map((page, index) => (
        <PagePictures key={index} page={page} onEnlarge={(kind) => setViewed({ page: index, kind })} />
      ))}
      {viewed && <PictureViewer ticket={ticket} pages={pages} viewed={viewed} onView={setViewed} />}
    </>
  );
}

function PagePictures({ page, onEnlarge }: { page: PageEvidence; onEnlarge: (kind: PictureKind) => void }): ReactNode {
  const renderPicture = (kind: PictureKind): ReactNode =>
    page[kind] && (
      <button key={kind} type="button" aria-haspopup="dialog" title={t("Enlarge")} onClick={() => onEnlarge(kind)}>
        <CloseUp page={page} kind={kind} id={page[kind].id} />
        <span aria-hidden>{words.pictureKind(kind)}</span>
      </button>
    );
  return (
    <figure className="page-pictures">
      <figcaption>
        <code title={page.steps}>{page.name}</code> <Meta>{words.pageFacts(page).join(" · ")}</Meta>
      </figcaption>
      <div>{(["before", "after"] as const).map(renderPicture)}</div>
    </figure>
  );
}
