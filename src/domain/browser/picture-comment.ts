import * as z from "zod";
import { PageEvidence } from "./pictures";

/** A part of a picture, in pixels from its top left corner. A point has no width and no height. */
export const MarkedArea = z.object({
  x: z.int().min(0),
  y: z.int().min(0),
  width: z.int().min(0),
  height: z.int().min(0),
});
export type MarkedArea = z.infer<typeof MarkedArea>;

/** What a person says to the Worker about one place in a picture of its result. */
export const PictureComment = z.object({
  ticket: z.string(),
  page: PageEvidence,
  picture: z.enum(["before", "after", "difference"]),
  area: MarkedArea,
  text: z.string(),
});
export type PictureComment = z.infer<typeof PictureComment>;
