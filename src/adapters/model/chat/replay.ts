import * as z from "zod";

const text = z.string().nullish();

/** One block of OpenRouter's `reasoning_details`. Fields that are not named here go back as they came. */
export const ReasoningDetail = z.looseObject({ type: z.string(), format: text, text, summary: text, signature: text });
export type ReasoningDetail = z.infer<typeof ReasoningDetail>;

export const ChatReplay = z.object({
  reasoningDetails: z.array(ReasoningDetail).optional(),
  /** Each tool call's `extra_content`, which holds Gemini's signature. It goes by position, as an id may be replaced. */
  extraContents: z.array(z.unknown()).optional(),
  isFromOpenRouter: z.boolean().optional(),
});
export type ChatReplay = z.infer<typeof ChatReplay>;

/** Adds a streamed piece to the blocks. A block's text comes in many pieces, and its signature with the last. */
export function addReasoningDetail(blocks: ReasoningDetail[], piece: ReasoningDetail): void {
  const last = blocks.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : "text";
  const isContinued = last?.type === piece.type && last.index === piece.index && !last.signature;
  if (isContinued && ["reasoning.text", "reasoning.summary"].includes(piece.type)) {
    last[field] = (last[field] ?? "") + (piece[field] ?? "");
    if (piece.signature) last.signature = piece.signature;
  } else {
    blocks.push(piece);
  }
}

/** Claude and Gemini refuse their own thinking without its signature, which a reply that was cut off lacks. */
export function canReplayDetail({ type, format, signature }: ReasoningDetail): boolean {
  return type !== "reasoning.text" || Boolean(signature) || !/^(anthropic|google)-/.test(format ?? "");
}
