import { isUtf8 } from "node:buffer";
import {
  type Attachment,
  MAX_ATTACHMENTS,
  MAX_PICTURE_BYTES,
  MAX_TEXT_BYTES,
  type Upload,
} from "../../../domain/messages/attachment";
import { UserError } from "../../../lib/errors";
import { maskSecrets } from "../../../lib/redaction";
import { formatCount, toOneLine } from "../../../lib/text";
import type { BlobStore } from "../../../ports/blob-store";

/** The picture formats that models accept, each with the first bytes of its files in hex. */
const PICTURE_SIGNATURES = {
  "image/png": /^89504e47/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
};

/** Stores all of a message's files. If one is invalid, this throws and stores none. */
export async function storeAttachments(blobs: BlobStore, uploads: Upload[], secrets: string[]): Promise<Attachment[]> {
  const files = uploads.map((upload) => validateUpload(upload, secrets));
  const attachments: Attachment[] = [];
  for (const { bytes, ...file } of files) attachments.push({ id: await blobs.put(bytes), ...file });
  return attachments;
}

/** A sender on a channel cannot be shown an error, so this stores the valid files and describes the others. */
export async function storeValidAttachments(
  blobs: BlobStore,
  uploads: Upload[],
  secrets: string[],
): Promise<{ attachments: Attachment[]; problems: string[] }> {
  const attachments: Attachment[] = [];
  const problems = uploads.length > MAX_ATTACHMENTS ? [`Only the first ${MAX_ATTACHMENTS} attachments were kept.`] : [];
  for (const upload of uploads.slice(0, MAX_ATTACHMENTS)) {
    try {
      attachments.push(...(await storeAttachments(blobs, [upload], secrets)));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(`An attachment was left out. ${error.message}`);
    }
  }
  return { attachments, problems };
}

function validateUpload(upload: Upload, secrets: string[]): Omit<Attachment, "id"> & { bytes: Buffer } {
  const name = toOneLine(upload.name, 200);
  const bytes = Buffer.from(upload.base64, "base64");
  const picture = Object.entries(PICTURE_SIGNATURES).find(([, start]) => start.test(bytes.toString("hex", 0, 12)))?.[0];
  const wrongFormat = `${name} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP picture. Convert it, or name its path.`;
  if (!picture && (!isUtf8(bytes) || bytes.includes(0))) throw new UserError(wrongFormat);
  const limit = picture ? MAX_PICTURE_BYTES : MAX_TEXT_BYTES;
  if (bytes.length > limit)
    throw new UserError(`${name} is larger than ${formatCount(limit, "byte")}. Attach a part of it, or name its path.`);
  if (picture) return { name, type: picture, bytes };
  return { name, type: "text/plain", bytes: Buffer.from(maskSecrets(new TextDecoder().decode(bytes), secrets)) };
}
