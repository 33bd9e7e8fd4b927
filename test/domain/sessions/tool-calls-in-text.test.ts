import { expect, test } from "vitest";
import { hasWrittenCall } from "../../../src/domain/sessions/tool-calls-in-text";

const tools = [{ name: "read", description: "", parameters: {} }];
const JSON_CALL = '{"name": "read", "arguments": {"path": "a"}}';
const fenced = (text) => `\`\`\`json\n${text}\n\`\`\``;

test.each([
  ["Qwen", `Let me look.\n<tool_call>\n${JSON_CALL}\n</tool_call>`],
  ["Qwen, with an invented result", `<tool_call>\n${JSON_CALL}\n</tool_call>\nThe file is empty.`],
  ["Qwen, in a code block", `I will read it.\n${fenced(JSON_CALL)}`],
  ["Qwen3-Coder", "I'll look.\n\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>"],
  ["GLM", "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>"],
  ["Llama", '<|python_tag|>{"name": "cat", "parameters": {"path": "a"}}'],
  ["Llama, as bare JSON", '{"type": "function", "name": "read", "parameters": {"path": "a"}}'],
  ["Llama, in Python", '[read(path="a")]'],
  ["Mistral", 'Looking.[TOOL_CALLS]read[ARGS]{"path": "a"}'],
  ["Mistral, without special tokens", 'read{"path": "a"}'],
  [
    "DeepSeek V3",
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n${fenced("{}")}<｜tool▁call▁end｜>`,
  ],
  ["DeepSeek V4", 'First this.\n\n<｜｜DSML｜｜ calls>\n<｜｜DSML｜｜ invoke name="read">\n</｜｜DSML｜｜ invoke>'],
  ["gpt-oss", '<|start|>assistant<|channel|>commentary to=functions.read <|constrain|>json<|message|>{"path":"a"}'],
  ["gpt-oss, without special tokens", 'assistantcommentary to=functions.read json{"path":"a"}'],
])("a call as %s writes it is recognised", (_model, text) => {
  expect(hasWrittenCall({ text, calls: [] }, tools)).toBe(true);
});

test.each([
  "The parser now accepts <tool_call> and [TOOL_CALLS] markers.",
  `It failed on <tool_call>${JSON_CALL}</tool_call>, and now passes.`,
  `It failed on \`<tool_call>${JSON_CALL}</tool_call>\``,
  `It sends:\n${fenced(JSON_CALL)}\nThe server accepts that.`,
  `It sends:\n${fenced('<tool_call>{"name": "get_weather", "arguments": {}}</tool_call>')}`,
  '{"name": "read", "version": "1.0.0"}',
  '{"name": "get_weather", "arguments": {"city": "Oslo"}}',
  'Use it like this:\n```python\nread(path="a")\n```',
])("the answer %j is no call", (text) => {
  expect(hasWrittenCall({ text, calls: [] }, tools)).toBe(false);
});
