import * as z from "zod";
import { truncate } from "../../lib/text";
import type { ToolSpec } from "../sessions/model";
import { removeThinking } from "../sessions/reply-text";
import { createToolSpec } from "../sessions/tool-calls";
import { Review, ReviewFinding } from "./review";

const MAX_FINDINGS = 20;
const MAX_TEXT_LENGTH = 2000;
const HIGH_SEVERITY = /high|critical|block|major|error|severe|serious/i;
const LOW_SEVERITY = /low|minor|nit|info|suggest|trivial|note|style/i;

const Verdict = Review.shape.verdict.exclude(["unreviewed"]);

export const VERDICT_TOOL: ToolSpec = createToolSpec(
  "verdict",
  "End the review. summary: your judgement in one or two sentences. A finding's line is in the changed version of the file; leave it out for a whole file.",
  z.object({ verdict: Verdict, summary: z.string(), findings: z.array(ReviewFinding) }),
);

const Text = z
  .string()
  .transform((text) => truncate(removeThinking(text).trim(), MAX_TEXT_LENGTH))
  .pipe(z.string().min(1));

const LooseFinding = z
  .object({
    path: z.string().trim().min(1),
    line: z.unknown().optional(),
    severity: z.unknown().optional(),
    text: Text,
  })
  .transform(({ path, line, severity, text }): ReviewFinding => ({
    path: path.replace(/^\.\//, ""),
    line: parseLine(line),
    severity: parseSeverity(String(severity)),
    text,
  }));

/** Accepts more than `VERDICT_TOOL` asks for, since another try costs a call and may change the model's mind. */
export const VerdictArguments = z.looseObject({
  verdict: z.string().trim().toLowerCase().pipe(Verdict),
  summary: Text,
  findings: z
    .preprocess(parseIfJson, z.array(LooseFinding).default([]))
    .transform((findings) => findings.slice(0, MAX_FINDINGS)),
});

/** A range, such as "12-15", gives its first line. */
function parseLine(line: unknown): number | undefined {
  const number = Number.parseInt(String(line), 10);
  return Number.isSafeInteger(number) && number > 0 ? number : undefined;
}

function parseSeverity(word: string): ReviewFinding["severity"] {
  if (LOW_SEVERITY.test(word) || /non-?block/i.test(word)) return "low";
  return HIGH_SEVERITY.test(word) ? "high" : "medium";
}

/** A server whose model writes its calls in XML may pass a list on as text. */
function parseIfJson(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}
