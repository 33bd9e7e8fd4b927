import * as z from "zod";

export const MAX_ATTACHMENTS = 10;
export const MAX_TEXT_BYTES = 100_000;
export const MAX_PICTURE_BYTES = 5_000_000;

/** An attachment is a file that came with a message. Its bytes are in the blob store, under `id`. */
export const Attachment = z.object({ id: z.hex(), name: z.string(), type: z.string() });
export type Attachment = z.infer<typeof Attachment>;

/** An upload is a file that has not been stored as an attachment yet. */
export const Upload = z.object({ name: z.string().min(1).max(500), base64: z.string() });
export type Upload = z.infer<typeof Upload>;

export const Uploads = z.array(Upload).max(MAX_ATTACHMENTS, `A message can have up to ${MAX_ATTACHMENTS} attachments.`);

export function isPicture({ type }: Attachment): boolean {
  return type.startsWith("image/");
}
