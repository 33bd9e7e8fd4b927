import * as z from "zod";
import { formatByteSize } from "../../lib/format";
import { Attachment } from "../messages/attachment";

/** A result has pictures of at most this many pages. */
export const MAX_PAGES = 4;

/** A ticket's pictures may fill this many bytes. */
export const PICTURE_CAP_BYTES = 50_000_000;

export const PICTURE_CAP_MESSAGE = `The picture was not kept, because a ticket can store only ${formatByteSize(PICTURE_CAP_BYTES)} of pictures.`;

const Dimensions = z.object({ width: z.number(), height: z.number() });

/** Says how two pictures of this size differ. `area` encloses every changed pixel, and is absent if there is none. */
export const PictureChange = Dimensions.extend({
  area: Dimensions.extend({ x: z.number(), y: z.number() }).optional(),
});
export type PictureChange = z.infer<typeof PictureChange>;

/** What the runtime saw of one page of the site, on the base (`before`) and on the result (`after`). */
export const PageEvidence = z.object({
  /** The address that the steps open first, and the window's size if they choose one. */
  name: z.string(),
  /** All the steps, in one line. */
  steps: z.string(),
  before: Attachment.optional(),
  after: Attachment.optional(),
  /** The page, faded, with its changed pixels in red. */
  difference: Attachment.optional(),
  /** Is absent unless both pictures were taken. */
  change: PictureChange.optional(),
  /** The result logs these errors to the console, and the base does not. */
  newErrors: z.array(z.string()),
  /** A side answered with an HTTP status of 500 or more. Such a page may show the server's insides. */
  hasServerError: z.boolean().optional(),
  /** Says why a side has no picture, or where its steps stopped. */
  problems: z.array(z.object({ side: z.enum(["before", "after"]), text: z.string() })),
  /**
   * A flow is a page whose steps have an expectation. This is absent if there is none, or it could not be tried.
   * - `fixed`: the expectation fails on the base, and holds on the result.
   * - `passes`, `fails`: it holds on the result, or does not.
   */
  flow: z.enum(["fixed", "passes", "fails"]).optional(),
});
export type PageEvidence = z.infer<typeof PageEvidence>;

/** `text` has the lines of the page's accessibility tree that have changed. */
export const PageEvidenceWithText = PageEvidence.extend({ text: z.string() });
export type PageEvidenceWithText = z.infer<typeof PageEvidenceWithText>;

/** Lists the pictures that are worth sending. Of a page that looks the same as before, that is only one. */
export function listPictures(pages: PageEvidence[] = []): Attachment[] {
  return pages.flatMap(({ before, after, difference, change }) =>
    [change && !change.area ? undefined : before, after, difference].filter((picture) => picture !== undefined),
  );
}
