import type { Completion, ModelMessage } from "../../domain/sessions/model";
import type { BlobStore } from "../../ports/blob-store";
import type { Model, ModelRequest } from "../../ports/model";

/** The price table does not say what a model takes as input, so the families that take pictures are known by name. */
const PICTURE_MODELS = [
  /claude-(?!2|instant|3[.-]5-haiku)/,
  /gemini-/,
  /gpt-(4o|4\.1|4-turbo|[5-9])(?!.*(audio|spark))/,
  /(^|\/)(o[134](-pro)?|o4-mini)(-\d|$)/,
  /grok-[4-9]/,
  /deepseek-(v4-)?flash/,
  /llama-?4|llava|pixtral|vision|[\d-]vl\b/,
];

export function isKnownToSeePictures(model: string): boolean {
  return PICTURE_MODELS.some((pattern) => pattern.test(model.toLowerCase()));
}

/** Loads the bytes of each attached picture for a model that can see, and tells any other model what it is missing. */
export function withPictures(
  model: Model,
  blobs: Pick<BlobStore, "get">,
  canSeePictures: (request: ModelRequest) => Promise<boolean>,
): Model {
  const preparePictures = async (message: ModelMessage, canSee: boolean): Promise<ModelMessage> => {
    if (message.role !== "user" || !message.pictures?.length) return message;
    const { role, text, pictures } = message;
    const names = pictures.map(({ name }) => name).join(", ");
    if (!canSee)
      return { role, text: `${text}\n\n[runtime] You cannot see the attached ${names}. Say so in your result.` };
    const readBase64 = async (id: string): Promise<string> => (await blobs.get(id)).toString("base64");
    const loading = pictures.map(async (picture) => ({ ...picture, base64: await readBase64(picture.id) }));
    return { role, text, pictures: await Promise.all(loading) };
  };
  return {
    findSetupProblem: () => model.findSetupProblem(),
    async complete(request, signal): Promise<Completion> {
      const hasPictures = request.messages.some((message) => message.role === "user" && message.pictures?.length);
      const canSee = hasPictures && (await canSeePictures(request));
      const messages = await Promise.all(request.messages.map((message) => preparePictures(message, canSee)));
      return model.complete({ ...request, messages }, signal);
    },
  };
}
