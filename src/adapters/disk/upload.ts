import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { MAX_PICTURE_BYTES, type Upload } from "../../domain/messages/attachment";
import { getErrorMessage, UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";

export async function readUpload(path: string, name: string = basename(path)): Promise<Upload> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error("It is not an ordinary file.");
    if (stats.size > MAX_PICTURE_BYTES) throw new Error(`It is larger than ${formatCount(MAX_PICTURE_BYTES, "byte")}.`);
    return { name, base64: await readFile(path, "base64") };
  } catch (cause) {
    throw new UserError(`${name} cannot be attached. ${getErrorMessage(cause)}`, { cause });
  }
}
