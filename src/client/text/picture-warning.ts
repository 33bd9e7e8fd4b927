import type { ApiClient } from "../../api/methods";
import { isPicture } from "../../domain/messages/attachment";
import type { Trigger } from "../../domain/messages/trigger";

/** Returns a warning for the sender if the message has pictures and the Worker's model cannot see them. */
export async function getUnseenPictureWarning(
  client: ApiClient,
  { attachments = [], directive, thread, specialist, agent }: Trigger,
  describe: (pictures: string[], model: string) => string,
): Promise<string | undefined> {
  const pictures = attachments.filter(isPicture).map(({ name }) => name);
  if (pictures.length === 0) return undefined;
  const { name, seesPictures } = await client.call("workerModel", { directive, thread, specialist, agent });
  return seesPictures ? undefined : describe(pictures, name);
}
