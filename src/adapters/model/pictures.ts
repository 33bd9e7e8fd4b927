import type { Completion, ModelMessage } from "../../domain/sessions/model";
import type { BlobStore } from "../../ports/blob-store";
import type { Model, ModelRequest } from "../../ports/model";

/** Adds the bytes of each picture for a model that `sees`, and tells any other what it is missing. */
export function withPictures(
  model: Model,
  blobs: Pick<BlobStore, "get">,
  sees: (request: ModelRequest) => boolean,
): Model {
  const show = async (message: ModelMessage, seeing: boolean): Promise<ModelMessage> => {
    if (message.role !== "user" || !message.pictures?.length) return message;
    const { role, text, pictures } = message;
    const names = pictures.map(({ name }) => name).join(", ");
    if (!seeing)
      return { role, text: `${text}\n\n[runtime] You cannot see the attached ${names}. Say so in your result.` };
    const loaded = pictures.map(async (picture) => ({
      ...picture,
      base64: (await blobs.get(picture.id)).toString("base64"),
    }));
    return { role, text, pictures: await Promise.all(loaded) };
  };
  return {
    findSetupProblem: () => model.findSetupProblem(),
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      const seeing = sees(request);
      const messages = await Promise.all(request.messages.map((message) => show(message, seeing)));
      return model.complete({ ...request, messages }, signal);
    },
  };
}
