import * as z from "zod";
import type { Attachment } from "../messages/attachment";
import { Spend } from "./spend";

/** `arguments` is the model's own text, which may not be JSON. */
export const ToolCall = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
export type ToolCall = z.infer<typeof ToolCall>;

export const Completion = z.object({
  model: z.string(),
  text: z.string(),
  /** Some providers require the reasoning back, in the field that it came in. `field` is empty if it came in the text. */
  reasoning: z.object({ field: z.string(), text: z.string() }).optional(),
  /** Signatures and the like, which only the `source` that made this reply wants back. */
  replay: z.object({ source: z.string(), json: z.string() }).optional(),
  calls: z.array(ToolCall),
  /** The model's output limit ended the reply. */
  cutOff: z.boolean(),
  spend: Spend,
});
export type Completion = z.infer<typeof Completion>;

/** A session holds only the attachment. The bytes are added for each request. */
export type ModelPicture = Attachment & { base64?: string };

export type ModelMessage =
  | { role: "system" | "user"; text: string; pictures?: ModelPicture[] }
  | ({ role: "assistant" } & Pick<Completion, "model" | "text" | "reasoning" | "replay" | "calls">)
  /** `withPictures` moves a screenshot into a user's message, where every API takes one. */
  | { role: "tool"; call: string; text: string; screenshot?: string };

export const ToolSpec = z.object({
  name: z.string(),
  description: z.string(),
  parameters: z.record(z.string(), z.unknown()),
});
export type ToolSpec = z.infer<typeof ToolSpec>;
