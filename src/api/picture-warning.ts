import { isPicture } from "../domain/attachment";
import type { Trigger } from "../domain/trigger";
import type { Client } from "./table";
import type { Words } from "./words";

/** What to tell the sender of a message whose pictures its Worker will not see. */
export async function pictureWarning(client: Client, trigger: Trigger, words: Words): Promise<string | undefined> {
  const pictures = trigger.attachments?.filter(isPicture).map(({ name }) => name) ?? [];
  if (pictures.length === 0) return undefined;
  const { directive, thread, specialist } = trigger;
  const { name, seesPictures } = await client.call("workerModel", { directive, thread, specialist });
  return seesPictures ? undefined : words.unseenPictures(pictures, name);
}
