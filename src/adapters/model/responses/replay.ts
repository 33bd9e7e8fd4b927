import * as z from "zod";

export const Phase = z.enum(["commentary", "final_answer"]);

/** What the provider wants back with a reply, besides its text and its calls. */
export const ResponsesReplay = z.object({
  reasoning: z.array(z.object({ id: z.string(), encrypted_content: z.string() })),
  /** Newer models work worse if their earlier messages come back without their phase. */
  phase: Phase.optional(),
});
type ResponsesReplay = z.infer<typeof ResponsesReplay>;

export function serializeReplay(replay: ResponsesReplay): string | undefined {
  return replay.reasoning.length > 0 || replay.phase ? JSON.stringify(replay) : undefined;
}
