import type { PageEvidence } from "../../domain/browser/pictures";
import type { Translate } from "./translate";

export const PICTURE_KINDS = ["before", "after", "difference"] as const;
export type PictureKind = (typeof PICTURE_KINDS)[number];

export interface PageWording {
  pictureKind: (kind: PictureKind) => string;
  /** The alternative text of one of a page's pictures. */
  picture: (page: PageEvidence, kind: PictureKind) => string;
  /** What the page's flow has shown, and whether the page looks as it did. */
  pageFacts: (page: PageEvidence) => string[];
}

export function createPageWording(t: Translate): PageWording {
  const flows = {
    fixed: t("The flow passes only with the fix"),
    passes: t("The flow passes"),
    fails: t("The flow fails"),
  };
  return {
    pictureKind: (kind) => ({ before: t("Before"), after: t("After"), difference: t("Difference") })[kind],
    picture: ({ name }, kind) =>
      ({
        before: t("The page {0} before the change", name),
        after: t("The page {0} after the change", name),
        difference: t("The page {0}, with what has changed in red", name),
      })[kind],
    pageFacts: ({ flow, change, before, problems }) => [
      ...(flow ? [flows[flow]] : []),
      ...(change && !change.area ? [t("It looks the same as before")] : []),
      ...(before && flow !== "fixed" && problems.some(({ side }) => side === "before")
        ? [t("The steps did not all work before")]
        : []),
    ],
  };
}
