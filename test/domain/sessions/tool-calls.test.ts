import { expect, test } from "vitest";
import * as z from "zod";
import { editsManifest, parseMcpArguments, parseToolArguments } from "../../../src/domain/sessions/tool-calls";

const Arguments = z.object({ text: z.string(), count: z.number().min(1).optional(), all: z.boolean().optional() });
const callWith = (input, name = "tool") => ({ id: "1", name, arguments: JSON.stringify(input) });
const parse = (input) => parseToolArguments(callWith(input), Arguments);

test("a string becomes a number or a boolean only where the schema asks for one", () => {
  expect(parse({ text: "5", count: "5", all: "False" }).value).toEqual({ text: "5", count: 5, all: false });
  expect(parse({ text: "true", all: "true" }).value).toEqual({ text: "true", all: true });
});

test.each([{ count: "" }, { count: "5 lines" }, { count: "0" }, { count: "true" }, { all: "1" }, { text: 5 }])(
  "%j is refused",
  (input) => {
    expect(parse({ text: "a", ...input }).problem).toContain(`${Object.keys(input)[0]}: `);
  },
);

test("an argument that the tool lacks is refused by name, unless it is null", () => {
  expect(parse({ text: "a", cwd: "src", constructor: 1, other: null }).problem).toBe(
    'Wrong arguments for tool: there is no argument "cwd" or "constructor". The arguments are text, count, all.',
  );
});

test("an MCP tool takes any argument, and gets the types that its schema asks for", () => {
  const properties = { limit: { type: "integer" }, id: { type: "string" }, big: { type: "integer" } };
  const input = { limit: "5", id: "5", big: "12345678901234567890", extra: "true" };
  const spec = { name: "tool", description: "", parameters: { properties } };
  expect(parseMcpArguments(callWith(input), spec).value).toEqual({ ...input, limit: 5 });
});

test("a stored edit of a manifest counts whatever its other arguments are", () => {
  expect(editsManifest(callWith({ path: "package.json", content: "{}", mode: 1 }, "write"))).toBe(true);
});
