import * as z from "zod";
import type { Review } from "../../domain/review/review";
import { VERDICT_TOOL, VerdictArguments } from "../../domain/review/verdict";
import type { ReviewerCall } from "../../domain/sessions/device-call";
import type { ToolCall } from "../../domain/sessions/model";
import { createToolSpec, parseToolArguments } from "../../domain/sessions/tool-calls";

const ReadArguments = z.object({
  path: z.string(),
  offset: z.number().min(0).optional(),
  limit: z.number().min(1).optional(),
});
const SearchArguments = z.object({ pattern: z.string().min(1), glob: z.string().optional() });

export const REVIEWER_TOOLS = [
  createToolSpec(
    "read",
    "Read a text file as it is after the change, or list a folder. A long file comes in pages: offset is the first line, from 1, and limit the number of lines.",
    ReadArguments,
  ),
  createToolSpec(
    "search",
    "Find lines that match a Perl-style regular expression, in the files after the change. glob, such as *.ts or src/**, narrows the files.",
    SearchArguments,
  ),
  VERDICT_TOOL,
];

export type ParsedCall = { deviceCall: ReviewerCall } | { review: Review } | { problem: string };

export function parseReviewerCall(call: ToolCall): ParsedCall {
  const parse = <T>(schema: z.ZodType<T>, use: (input: T) => ParsedCall): ParsedCall => {
    const parsed = parseToolArguments(call, schema);
    return parsed.ok ? use(parsed.value) : { problem: parsed.problem };
  };
  switch (call.name) {
    case "read":
      return parse(ReadArguments, (input) => ({ deviceCall: { op: "read", call: call.id, ...input } }));
    case "search":
      return parse(SearchArguments, (input) => ({ deviceCall: { op: "search", call: call.id, ...input } }));
    case "verdict":
      return parse(VerdictArguments, ({ verdict, summary, findings }) => ({ review: { verdict, summary, findings } }));
    default:
      return { problem: `There is no tool "${call.name}". The tools are read, search and verdict.` };
  }
}
