import type { ReactNode } from "react";
import type { PageEvidence } from "../../src/api/board";
import type { PictureKind } from "../../src/client/text/wording";
import { words } from "../l10n";
import { ignoreChanges, useQuery } from "../transport/queries";
import { ErrorText } from "./controls";

type Area = NonNullable<NonNullable<PageEvidence["change"]>["area"]>;

const OUTLINE_GAP = 9;
const CLOSE_UP_MARGIN = 32;
const MIN_CLOSE_UP_WIDTH = 240;
const CLOSE_UP_RATIO = 1.6;

/** Loads a stored picture as an address for an image. */
export function usePictureUrl(id: string): { url?: string; error?: string } {
  const { value, error } = useQuery("attachment", { id }, { isRelevant: ignoreChanges });
  return { url: value && `data:image/png;base64,${value}`, error };
}

/** Shows the part of a picture that has changed, outlined, since a whole window is unreadable at this size. */
export function CloseUp({ page, kind, id }: { page: PageEvidence; kind: PictureKind; id: string }): ReactNode {
  const { url, error } = usePictureUrl(id);
  const alt = words.picture(page, kind);
  if (error) return <ErrorText text={error} />;
  if (!page.change?.area) return url && <img src={url} alt={alt} />;
  const { area, ...size } = page.change;
  const view = chooseCloseUp(area, size);
  return (
    <svg role="img" aria-label={alt} viewBox={`${view.x} ${view.y} ${view.width} ${view.height}`}>
      <image href={url} />
      <rect
        rx={OUTLINE_GAP / 2}
        x={area.x - OUTLINE_GAP}
        y={area.y - OUTLINE_GAP}
        width={area.width + 2 * OUTLINE_GAP}
        height={area.height + 2 * OUTLINE_GAP}
      />
    </svg>
  );
}

function chooseCloseUp(area: Area, picture: Pick<Area, "width" | "height">): Area {
  const margins = 2 * CLOSE_UP_MARGIN;
  const wanted = Math.max(MIN_CLOSE_UP_WIDTH, area.width + margins, (area.height + margins) * CLOSE_UP_RATIO);
  const [width, height] = [Math.min(wanted, picture.width), Math.min(wanted / CLOSE_UP_RATIO, picture.height)];
  const x = Math.max(0, Math.min(area.x + (area.width - width) / 2, picture.width - width));
  const y = Math.max(0, Math.min(area.y + (area.height - height) / 2, picture.height - height));
  return { x, y, width, height };
}
