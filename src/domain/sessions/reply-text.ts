// A server that does not parse a model's thinking leaves it in the reply's text, in the model's own markup.
import type { Completion } from "./model";

/** The lengths are bounded, so that a model's endless run of backticks takes no quadratic time. */
const QUOTED_CODE = /^[ \t]*(`{3,20}(?!`)|~{3,20}(?!~))[^`\n]*\n[^]*?^[ \t]*\1|(?<!`)(`{1,20})[^`\n]+\2/gm;

/** Qwen, DeepSeek and GLM write `<think>`, and Mistral writes `[THINK]`. */
const THINK_TAG = /<\/?think(?:ing)?>|\[\/?THINK\]/g;
const LEADING_THOUGHT = /^\s*(?:<think(?:ing)?>|\[THINK\])([^]*?)(?:<\/think(?:ing)?>|\[\/THINK\])/;
const SENTENCE_GOES_ON = /^(?: \p{Ll}|[,.;:)](?:\s|$)|[、，。])/u;
const SENTENCE_END = /(?:^|[\n!?。！？]|(?<!\.)\.)[ \t]*$/;

/** gpt-oss thinks in its `analysis` channel. Some servers drop the special tokens and leave the words between them. */
const ANALYSIS_CHANNELS = [
  /^\s*(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>([^]*?)(?:<\|end\|>|$)/,
  /^\s*analysis(?=\S)([^]*?)(?=assistant(?:final|commentary|analysis))/,
];
const FINAL_CHANNEL =
  /^\s*(?:(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal)([^]*?)(?:<\|(?:return|end)\|>\s*)?$/;

interface SplitText {
  thoughts: string[];
  answer: string;
}

/** Thinking that came in no field gets an empty field name, so that it is not sent back to the provider. */
export function moveThinkingToReasoning<T extends Pick<Completion, "text" | "reasoning">>(reply: T): T {
  const { thoughts, answer } = splitThinking(reply.text);
  if (answer === reply.text) return reply;
  const parts = [reply.reasoning?.text, ...thoughts.map((thought) => thought.trim())].filter(Boolean);
  const reasoning = parts.length > 0 ? { field: reply.reasoning?.field ?? "", text: parts.join("\n\n") } : undefined;
  return { ...reply, text: answer.trim(), reasoning };
}

export function removeThinking(text: string): string {
  return splitThinking(text).answer.trim();
}

/** Overwrites Markdown's code blocks and spans, in which a model only quotes markup. All positions stay the same. */
export function blankQuotedCode(text: string): string {
  return text.replace(QUOTED_CODE, (code) => "`".repeat(code.length));
}

function splitThinking(text: string): SplitText {
  // A stray backtick in the thinking can make its closing tag look like quoted code.
  const isClosingTagHidden = !LEADING_THOUGHT.test(blankQuotedCode(text));
  for (const pattern of isClosingTagHidden ? [...ANALYSIS_CHANNELS, LEADING_THOUGHT] : ANALYSIS_CHANNELS) {
    const [block, thought = ""] = pattern.exec(text) ?? [];
    if (!block) continue;
    const { thoughts, answer } = splitThinking(text.slice(block.length));
    return { thoughts: [thought, ...thoughts], answer };
  }
  return splitAtThinkTags(FINAL_CHANNEL.exec(text)?.[1] ?? text);
}

/** The opening tag is missing if the server's template has written it, and the closing tag if the reply was cut off. */
function splitAtThinkTags(text: string): SplitText {
  const thoughts: string[] = [];
  let answer = "";
  let from = 0;
  let isThinking = false;
  const prose = blankQuotedCode(text);
  for (const { 0: tag, index } of prose.matchAll(THINK_TAG)) {
    const before = text.slice(from, index);
    const isClosing = tag.includes("/");
    if (isThinking ? !isClosing : isOnlyNamed(before, isClosing, prose.slice(index + tag.length))) continue;
    if (isClosing) thoughts.push(before);
    else answer += before;
    isThinking = !isClosing;
    from = index + tag.length;
  }
  const rest = text.slice(from);
  return isThinking ? { thoughts: [...thoughts, rest], answer } : { thoughts, answer: answer + rest };
}

/** Returns true for a tag that is a word of a sentence, as in an answer about such tags. */
function isOnlyNamed(before: string, isClosing: boolean, after: string): boolean {
  const endsPhrase = after.startsWith("\n") ? /\S$/.test(before) : /[."”)]$/.test(before);
  const endsThought = isClosing && endsPhrase && before.search(THINK_TAG) < 0;
  if (!endsThought && !SENTENCE_END.test(before)) return true;
  if (isClosing) return SENTENCE_GOES_ON.test(after);
  const [inside = "", afterBlock] = after.split(THINK_TAG);
  // Thinking that is never closed starts on a new line, or starts the reply with a word.
  if (afterBlock === undefined) return !(before.trim() ? /^\n/ : /^[\n\p{L}]/u).test(inside);
  // A pair of tags is named with at most a word between them, as in "<think> and </think> are hidden".
  return /^ ?\S* ?$/.test(inside) && SENTENCE_GOES_ON.test(afterBlock);
}
