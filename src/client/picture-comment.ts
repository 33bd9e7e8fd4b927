import { decodePicture } from "../adapters/site/decode-picture";
import { markPicture } from "../adapters/site/mark-picture";
import type { PictureComment } from "../domain/browser/picture-comment";
import { MessageText, type Trigger } from "../domain/messages/trigger";
import { parseOrThrow, UserError } from "../lib/errors";
import type { Connection } from "./connection";
import { describePictureComment } from "./text/picture-comment";
import type { Translate } from "./text/translate";

/** Sends a comment to the ticket's Worker. It names the place in words, and a model that sees also gets it marked. */
export async function sendPictureComment(
  connection: Connection,
  comment: PictureComment,
  { channel, t }: { channel: "cli" | "editor"; t: Translate },
): Promise<Trigger> {
  const { ticket, page, area } = comment;
  parseOrThrow(MessageText, comment.text);
  const id = page[comment.picture]?.id;
  const picture = id && (await decodePicture(await connection.call("attachment", { id })));
  if (!picture) throw new UserError(`There is no such picture of ${page.name}.`);
  const { width, height } = picture;
  if (area.x + area.width > width || area.y + area.height > height)
    throw new UserError(`The place is outside the picture, which is ${width} by ${height} pixels.`);
  const directive = { action: "attach", ticket } as const;
  const { seesPictures } = await connection.call("workerModel", { directive });
  const { PNG } = await import("pngjs");
  markPicture(picture, area);
  const uploads = seesPictures ? [{ name: "marked.png", base64: PNG.sync.write(picture).toString("base64") }] : [];
  const text = describePictureComment(comment, { width, height, isAttached: seesPictures }, t);
  return connection.send({ channel, text, directive, uploads });
}
