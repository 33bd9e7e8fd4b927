// A server that does not parse a model's tool call leaves it in the reply's text, in the model's own markup.
import type { Completion, ToolSpec } from "./model";
import { blankQuotedCode } from "./reply-text";

export const WRITTEN_CALL_NOTE =
  "Your reply has a tool call written as text, so nothing was run. Make the call through the tool interface.";

/** Each of these starts a call, whichever tool it names. */
const CALL_MARKUP = [
  /<tool_call>\s*(?:[{[]|<function|[\w-]+\s*[<{(])/, // Qwen, GLM
  /<function=[\w.-]+>/, // Qwen3-Coder, which may leave out <tool_call>, and Llama
  /<arg_key>[\w-]+<\/arg_key>/, // GLM
  /<\|python_tag\|>\s*(?:\{|\w+[.(])/, // Llama
  /\[TOOL_CALLS\]\s*(?:\[|[\w-]+\s*[[{])/, // Mistral
  /<[｜|]tool▁calls?▁begin[｜|]>/, // DeepSeek up to V3.1
  /<(?:[｜|‖]+DSML[｜|‖]+ ?)?invoke name="/, // Later DeepSeek, MiniMax
  /(?:commentary|analysis|assistant) to=functions\.[\w-]+/, // gpt-oss
];

/** With no markup, only the name of a tool tells a call from other JSON or code. */
const BARE_CALLS = [
  /\{\s*(?:"type":\s*"function",\s*)?"name":\s*"([\w-]+)",\s*"(?:arguments|parameters)":/g, // Qwen, Llama
  /^[ \t]*\[?([\w-]+)\(\w+=/gm, // Llama's calls in Python
  /^[ \t]*([\w-]+)(?:\[ARGS\])?\{\s*"/gm, // Mistral, if the server drops its special tokens
];

const LAST_CODE_BLOCK = /```(?:json|xml|tool_\w+)?\n((?:(?!\n```)[^])*)\n```$/;

/** Returns true if the model has tried to call a tool, and the call has arrived as text. */
export function hasWrittenCall({ text, calls }: Pick<Completion, "text" | "calls">, tools: ToolSpec[]): boolean {
  if (calls.length > 0) return false;
  const prose = blankQuotedCode(text).trim();
  // A model stops after a call, or puts it on a line of its own. A call in mid-sentence is an example.
  const candidates = /[>}\]]$/.test(prose) ? prose : prose.replace(/^(?![ \t]*(?:[<[{"]|[\w-]+[([{])).*/gm, "");
  if (CALL_MARKUP.some((markup) => markup.test(candidates))) return true;
  // Some models put their call in a code block, and then stop.
  const lastBlock = LAST_CODE_BLOCK.exec(text.trim())?.[1] ?? "";
  const matches = BARE_CALLS.flatMap((pattern) => [...`${candidates}\n${lastBlock}`.matchAll(pattern)]);
  return matches.some(([, name]) => tools.some((tool) => tool.name === name));
}
