import * as z from "zod";

/** Something that only a person can give. */
export const Need = z.object({
  /** The kind and its subject, so that asking twice makes one need. */
  id: z.string(),
  kind: z.enum(["answer", "model", "routing"]),
  text: z.string(),
  options: z.array(z.string()).optional(),
  ticket: z.string().optional(),
  trigger: z.string().optional(),
});
export type Need = z.infer<typeof Need>;

export const needId = {
  model: "model",
  answer: (ticket: string): string => `answer:${ticket}`,
  routing: (trigger: string): string => `routing:${trigger}`,
};
