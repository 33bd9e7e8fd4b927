import type { Content, Part } from "@google/genai";
import * as z from "zod";
import type { ModelMessage } from "../../../domain/sessions/model";
import { tryParseJson } from "../json";
import { readReplay } from "../replay";
import { GeminiReplay } from "./replay";

const Arguments = z.record(z.string(), z.unknown());

/** Google's documented value for a call that Gemini did not sign: ai.google.dev/gemini-api/docs/thought-signatures */
const PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator";
/** Gemini refuses an empty text, and a turn with no parts. */
const EMPTY_TEXT = "(empty)";

/** A function's name must start with a letter or an underscore, which an MCP server's name need not. */
export function toFunctionName(toolName: string): string {
  return /^[a-z_]/i.test(toolName) ? toolName : `_${toolName}`;
}

/** The results of one reply's calls must be one turn, and text that follows them must be another. */
export function toContents(messages: ModelMessage[]): Content[] {
  const turns: { kind: "user" | "assistant" | "tool"; parts: Part[] }[] = [];
  const functionNames = new Map<string, string>();
  for (const message of messages) {
    if (message.role === "assistant")
      for (const { id, name } of message.calls) functionNames.set(id, toFunctionName(name));
    const kind = message.role === "system" ? "user" : message.role;
    const parts = toParts(message, functionNames);
    const lastTurn = turns.at(-1);
    if (lastTurn?.kind === kind) lastTurn.parts.push(...parts);
    else turns.push({ kind, parts });
  }
  return turns.map(({ kind, parts }) => ({ role: kind === "assistant" ? "model" : "user", parts }));
}

function toParts(message: ModelMessage, functionNames: Map<string, string>): Part[] {
  if (message.role === "assistant") return toModelParts(message);
  if (message.role === "tool") {
    const { call: id, text: output } = message;
    // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- The SDK's class holds only data.
    return [{ functionResponse: { id, name: functionNames.get(id), response: { output } } }];
  }
  const pictures = (message.pictures ?? []).map(({ name, type, base64 }): Part => {
    if (type !== "image/gif") return { inlineData: { mimeType: type, data: base64 } };
    return { text: `[runtime] You cannot see the attached ${name}, since it is a GIF. Say so in your result.` };
  });
  return [{ text: message.text || EMPTY_TEXT }, ...pictures];
}

function toModelParts(message: Extract<ModelMessage, { role: "assistant" }>): Part[] {
  const { text, calls } = message;
  const signatures = readReplay(message, GeminiReplay);
  const callParts = calls.map(({ id, name, arguments: json }, position) => ({
    functionCall: { id, name: toFunctionName(name), args: tryParseJson(json, Arguments) ?? {} },
    // Of parallel calls, only the first is signed.
    thoughtSignature: signatures?.calls[position] ?? (position === 0 ? PLACEHOLDER_SIGNATURE : undefined),
  }));
  if (text) return [{ text, thoughtSignature: signatures?.text }, ...callParts];
  return calls.length > 0 ? callParts : [{ text: EMPTY_TEXT }];
}
