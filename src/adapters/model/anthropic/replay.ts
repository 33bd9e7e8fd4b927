import { createHash } from "node:crypto";
import * as z from "zod";
import type { ModelMessage } from "../../../domain/sessions/model";
import type { ModelRequest } from "../../../ports/model";
import { dropReplay, readReplay } from "../replay";

/** Thinking must go back unchanged and in its place. A text or a call keeps only its place, as the message has it. */
export const ReplayBlock = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.object({ type: z.literal("redacted_thinking"), data: z.string() }),
  z.object({ type: z.literal("text") }),
  z.object({ type: z.literal("tool_use") }),
]);
export type ReplayBlock = z.infer<typeof ReplayBlock>;

export const AnthropicReplay = z.object({
  blocks: z.array(ReplayBlock),
  /** A hash of the request that this reply answered. */
  prefix: z.string(),
});
export type AnthropicReplay = z.infer<typeof AnthropicReplay>;

/**
 * Drops each replay that the provider would refuse, and hashes the request that remains. Compaction and a change of
 * tools both alter what came before a reply, which voids its thinking on a model that binds it.
 */
export function dropStaleReplays(
  { messages, tools }: ModelRequest,
  bindsThinking = false,
): { messages: ModelMessage[]; prefix: string } {
  const hash = createHash("sha256").update(JSON.stringify(tools));
  const kept = messages.map((message) => {
    const isValid = !bindsThinking || readReplay(message, AnthropicReplay)?.prefix === hash.copy().digest("hex");
    const sent = isValid ? message : dropReplay(message);
    hash.update(JSON.stringify(listSentParts(sent)));
    return sent;
  });
  return { messages: kept, prefix: hash.digest("hex") };
}

/** Lists values and not objects, because the order of an object's keys may change when a session is stored. */
function listSentParts(message: ModelMessage): unknown[] {
  if (message.role === "tool") return [message.call, message.text];
  if (message.role !== "assistant") return [message.role, message.text, message.pictures?.map(({ id }) => id) ?? []];
  return [message.text, message.replay?.json, message.calls.map((call) => [call.id, call.name, call.arguments])];
}
