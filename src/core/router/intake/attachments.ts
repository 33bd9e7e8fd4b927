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

/** The kinds that models take, each with how its files begin, in hex. */
const PICTURE_SIGNATURES = {
  "image/png": /^89504e47/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
};

/** Keeps all of a message's files, or refuses them all. */
export async function storeAttachments(blobs: BlobStore, uploads: Upload[], secrets: string[]): Promise<Attachment[]> {
  const files = uploads.map((upload) => validateUpload(upload, secrets));
  const kept: Attachment[] = [];
  for (const { bytes, ...file } of files) kept.push({ id: await blobs.put(bytes), ...file });
  return kept;
}

/** For a sender who cannot be refused on the spot: what does not fit is named instead. */
export async function storeValidAttachments(
  blobs: BlobStore,
  uploads: Upload[],
  secrets: string[],
): Promise<{ kept: Attachment[]; problems: string[] }> {
  const kept: Attachment[] = [];
  const problems = uploads.length > MAX_ATTACHMENTS ? [`Only the first ${MAX_ATTACHMENTS} attachments were kept.`] : [];
  for (const upload of uploads.slice(0, MAX_ATTACHMENTS)) {
    try {
      kept.push(...(await storeAttachments(blobs, [upload], secrets)));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(`An attachment was left out. ${error.message}`);
    }
  }
  return { kept, problems };
}

function validateUpload(upload: Upload, secrets: string[]): Omit<Attachment, "id"> & { bytes: Buffer } {
  const name = toOneLine(upload.name, 200);
  const bytes = Buffer.from(upload.base64, "base64");
  const picture = Object.entries(PICTURE_SIGNATURES).find(([, start]) => start.test(bytes.toString("hex", 0, 12)))?.[0];
  if (!picture && (!isUtf8(bytes) || bytes.includes(0)))
    throw new UserError(
      `${name} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP picture. Convert it, or name its path.`,
    );
  const limit = picture ? MAX_PICTURE_BYTES : MAX_TEXT_BYTES;
  if (bytes.length > limit)
    throw new UserError(`${name} is larger than ${formatCount(limit, "byte")}. Attach a part of it, or name its path.`);
  if (picture) return { name, type: picture, bytes };
  return { name, type: "text/plain", bytes: Buffer.from(maskSecrets(new TextDecoder().decode(bytes), secrets)) };
}
