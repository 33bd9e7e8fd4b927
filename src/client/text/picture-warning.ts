import type { ApiClient } from "../../api/methods";
import { isPicture } from "../../domain/messages/attachment";
import type { Trigger } from "../../domain/messages/trigger";

/** What to tell the sender of a message whose pictures its Worker will not see. */
export async function getUnseenPictureWarning(
  client: ApiClient,
  { attachments = [], directive, thread, specialist }: Trigger,
  describe: (pictures: string[], model: string) => string,
): Promise<string | undefined> {
  const pictures = attachments.filter(isPicture).map(({ name }) => name);
  if (pictures.length === 0) return undefined;
  const { name, seesPictures } = await client.call("workerModel", { directive, thread, specialist });
  return seesPictures ? undefined : describe(pictures, name);
}
