import * as z from "zod";

/** The thought signatures of one reply: that of its text, and those of its calls by position. */
export const GeminiReplay = z.object({ text: z.string().optional(), calls: z.array(z.string().nullable()) });
export type GeminiReplay = z.infer<typeof GeminiReplay>;
