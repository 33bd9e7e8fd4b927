import type { MarkedArea, PictureComment } from "../../domain/browser/picture-comment";
import type { Translate } from "./translate";

export function describeMarkedArea({ x, y, width, height }: MarkedArea, t: Translate): string {
  return width === 0 && height === 0
    ? t("the point x={0}, y={1}", x, y)
    : t("the area from x={0}, y={1} to x={2}, y={3}", x, y, x + width, y + height);
}

/** Words the message that a Worker gets. */
export function describePictureComment(
  { page, picture, area, text }: PictureComment,
  { width, height, isAttached }: { width: number; height: number; isAttached: boolean },
  t: Translate,
): string {
  const place = describeMarkedArea(area, t);
  const facts = [
    picture === "before"
      ? t("This is about the page {0} before your change.", page.name)
      : t("This is about the page {0} after your change.", page.name),
    t("I marked {0}, counted from the top left of a picture of {1} by {2} pixels.", place, width, height),
    ...(isAttached ? [t("The attached picture has a magenta box there.")] : []),
    t("The steps to that page: {0}", page.steps),
  ];
  return `${text.trim()}\n\n${facts.join(" ")}`;
}
