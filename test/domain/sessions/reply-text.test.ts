import { expect, test } from "vitest";
import { moveThinkingToReasoning } from "../../../src/domain/sessions/reply-text";

test.each([
  ["both tags", "<think>\nHmm.\n</think>\n\nFixed.", "Fixed."],
  ["spaces inside the tags", "<think> Hmm. </think> Fixed.", "Fixed."],
  ["no opening tag", "Hmm.\n</think>\n\nFixed.", "Fixed."],
  ["no opening tag, on one line", "Hmm.</think>Fixed.", "Fixed."],
  ["no closing tag", "<think>\nHmm.", ""],
  ["tags after the answer", "Fixed.\n<thinking>Hmm.</thinking>", "Fixed."],
  ["Mistral's tags", "[THINK]Hmm.[/THINK]Fixed.", "Fixed."],
  [
    "gpt-oss's channels",
    "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Fixed.<|return|>",
    "Fixed.",
  ],
  ["gpt-oss's channels without special tokens", "analysisHmm.assistantfinalFixed.", "Fixed."],
  ["an answer that quotes a tag", "<think>Hmm.</think>Hid `</think>`.", "Hid `</think>`."],
])("thinking with %s becomes reasoning", (_name, text, answer) => {
  expect(moveThinkingToReasoning({ text })).toEqual({ text: answer, reasoning: { field: "", text: "Hmm." } });
});

test.each([
  ["<think>The test uses `foo</think>Fixed `bar`.", "Fixed `bar`."],
  ["<think>\n```\nfoo\n</think>\nFixed:\n```\nbar\n```", "Fixed:\n```\nbar\n```"],
  ['I will say "Done."</think>Done.', "Done."],
  ["Tests pass (all 3)</think>Fixed.", "Fixed."],
  ["Hmm...</think>Fixed.", "Fixed."],
])("the answer in %j is %j", (text, answer) => {
  expect(moveThinkingToReasoning({ text }).text).toBe(answer);
});

test("empty thinking is dropped, and reasoning that the server has parsed keeps its field", () => {
  expect(moveThinkingToReasoning({ text: "<think>\n\n</think>\n\nFixed." })).toEqual({ text: "Fixed." });
  expect(
    moveThinkingToReasoning({ text: "Two.</think>Fixed.", reasoning: { field: "reasoning", text: "One." } }),
  ).toEqual({
    text: "Fixed.",
    reasoning: { field: "reasoning", text: "One.\n\nTwo." },
  });
});

test.each([
  "The parser now hides `<think>` and `</think>`.",
  "It used to print:\n```\n<think>\nHmm.\n</think>\n```\n",
  "The parser now hides <think>...</think> blocks.",
  "It hides <think>all this</think>\nand no more.",
  "<think> tags are hidden now.",
  "<think> and </think> are hidden now.",
  "A stray </think> no longer shows.",
  "现在会去掉</think>标签。",
  "已修复。<think>标签现在会被移除，测试通过。",
  "<think> 标签现在会被移除。",
  "Fixed it.\n\n<think>-tags are stripped now.",
  "analysisResult was null.",
])("the answer %j stays as it is", (text) => {
  expect(moveThinkingToReasoning({ text })).toEqual({ text });
});
