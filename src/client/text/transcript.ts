import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { isReviewer, type Review } from "../../domain/review/review";
import { SET_UP_JOB } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import type { ToolCall } from "../../domain/sessions/model";
import { parseToolArguments } from "../../domain/sessions/tool-calls";
import type { Permission } from "../../domain/tickets/approval";
import { CANNOT_RUN_EXIT_CODES, type Check, type Evidence } from "../../domain/verification/evidence";
import { formatCount, toOneLine, truncate } from "../../lib/text";
import { createEvidenceWording } from "./evidence";
import { createResultWording } from "./result";
import { formatInEnglish } from "./translate";

const words = createEvidenceWording(formatInEnglish);
const resultWords = createResultWording(formatInEnglish);
const MAX_RESULT_LINES = 12;
/** A tool call is summarised by its first argument from these lists: what it acts on, or else its free text. */
const TARGET_ARGUMENTS = ["command", "symbol", "path", "pattern", "url", "task", "evidence", "job", "query", "id"];
const TEXT_ARGUMENTS = ["question", "text", "reason", "summary", "click", "into", "press", "expect"];
const ENDING_TOOLS = ["finish", "verdict"];

export interface TranscriptLine {
  tone: "person" | "call" | "output" | "error" | "plain";
  text: string;
}

/** Returns one line of progress for each step in a session entry. */
export function describeProgressSteps(entry: SessionEntry, subAgent: string | undefined): string[] {
  if (entry.kind === "started" && entry.job === SET_UP_JOB) return ["set-up"];
  if (entry.kind === "prompted") return [`sent to the agent ${entry.agent}`];
  if (entry.kind === "checked") return [describeCheck(entry)];
  if (entry.kind === "reviewStarted") return ["review"];
  if (entry.kind === "reviewed" && entry.complaint)
    return [`sent back: ${toOneLine(entry.review?.summary ?? "", 160)}`];
  const calls = entry.kind === "completion" ? entry.calls.filter(({ name }) => !ENDING_TOOLS.includes(name)) : [];
  const actor = isReviewer(subAgent) ? "Reviewer" : subAgent;
  return calls.map((call) => `${actor ? `${actor}: ` : ""}${describeToolCall(call)}`);
}

const CHECK_NAMES: Partial<Record<Check["role"], string>> = {
  setUp: "set-up",
  base: "before the change, verify",
  before: "without the fix, the tests",
};

export function describeCheck({ role, command, exitCode, tests }: Check): string {
  const counts = tests ? ` (${words.testCounts(tests)})` : "";
  const outcome = describeExit(exitCode, tests?.failed);
  const remark = role === "before" && outcome.startsWith("failed") ? ", as they should" : "";
  return `${CHECK_NAMES[role] ?? role} ${outcome}${remark}: ${toOneLine(command, 160)}${counts}`;
}

function describeExit(exitCode: number | null, failedTests = 0): string {
  if (exitCode === null) return "not allowed";
  if (CANNOT_RUN_EXIT_CODES.includes(exitCode)) return `could not start (exit code ${exitCode})`;
  if (exitCode) return `failed (exit code ${exitCode})`;
  return failedTests > 0 ? "failed" : "passed";
}

export function describeLabel({ label, proven, failsOnBase, altered }: Evidence): string {
  const remarks = [
    proven && "a proven fix",
    failsOnBase && label === "failing" && "also without this ticket's changes",
    altered.length > 0 && `but the reproduction was changed in ${altered.join(", ")}`,
  ];
  return [label, ...remarks.filter(Boolean)].join(", ");
}

/** Says in one line what the label is, what qualifies it, and the Reviewer's verdict. */
export function describeEvidence(evidence: Evidence, review?: Review): string {
  const verdict = review ? [resultWords.verdict(review)] : [];
  return [describeLabel(evidence), ...words.warnings(evidence), ...verdict].join(". ");
}

function describePermission(permission: Permission): string {
  if (permission.kind === "setUp") return `Needs set-up: ${permission.fault.subject}`;
  if (permission.kind === "hosts") return `Needs an approval: ${permission.hosts.join(", ")}`;
  if (permission.kind === "command" && permission.agent)
    return `Needs an approval: the agent ${permission.agent}, with no sandbox`;
  return `Needs an approval: ${permission.kind === "plan" ? "its plan" : permission.command}`;
}

function describeToolCall(call: ToolCall): string {
  const parsed = parseToolArguments(call, z.record(z.string(), z.unknown()));
  if (!parsed.ok) return toOneLine(call.name, 160);
  const values = [...TARGET_ARGUMENTS, ...TEXT_ARGUMENTS].map((key) => parsed.value[key]);
  const subject = values.find((value) => typeof value === "string") ?? "";
  const where = call.name === "look_up" ? ` (${String(parsed.value.find)}, ${String(parsed.value.path)})` : "";
  return toOneLine(`${call.name} ${subject}${where}`, 160);
}

/** Text from people, models and programs must not be able to drive a terminal. */
export function stripControlCharacters(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/** Renders a session entry as lines for a terminal. */
export function transcribeEntry(entry: SessionEntry): TranscriptLine[] {
  switch (entry.kind) {
    case "system":
    case "started":
    case "tools":
    case "overflowed":
    case "paused":
    case "abandoned":
    case "turnEnded":
      return [];
    case "prompted":
      return toLines("plain", `Sent to the agent ${entry.agent}.`);
    case "prepared":
      return toLines("output", [`Worktree: ${entry.worktree.path}`, ...entry.warnings].join("\n"));
    case "message":
      return toLines("person", entry.text, "> ");
    case "memory":
      return entry.notes.flatMap(({ id, text }) => toLines("output", `Memory ${id}: ${text}`));
    case "note":
      return toLines("output", abridgeOutput(entry.text));
    case "completion":
      return [
        ...toLines("plain", entry.text.trim()),
        ...entry.calls.flatMap((call) => toLines("call", describeToolCall(call), "● ")),
      ];
    case "result":
      return entry.effect ? [] : toLines(entry.outcome === "ok" ? "output" : "error", abridgeOutput(entry.text), "  ");
    case "committed":
      return toLines("plain", `Finished with ${formatCount(entry.files.length, "changed file")}.`);
    case "checked":
      return [
        ...toLines("call", describeCheck(entry), "● "),
        ...toLines(entry.exitCode ? "error" : "output", abridgeOutput(entry.text), "  "),
      ];
    case "judged":
      if (entry.complaint) return toLines("plain", "The work goes back to the Worker.");
      return toLines("plain", `The result is ${describeEvidence(entry.evidence)}.`);
    case "reviewStarted":
      return toLines("plain", `The Reviewer reads the changes, in its session ${entry.subAgent}.`);
    case "reviewed":
      if (!entry.review) return [];
      return toLines("plain", entry.complaint ?? `${resultWords.verdict(entry.review)}: ${entry.review.summary}`);
    case "errand":
      if (entry.errand.backTo) return toLines("plain", "Going back to an earlier result.");
      return toLines("plain", "Bringing the files up to date.");
    case "restacked":
      return toLines("error", entry.conflicts.length > 0 ? `Conflicts: ${entry.conflicts.join(", ")}` : "");
    case "asked":
      return toLines("plain", describePermission(entry.permission));
    case "answered":
      if (entry.retry) return toLines("plain", "Not answered, so the step is tried again.");
      return toLines("plain", entry.allowed ? "Allowed." : "Not allowed.");
    case "compacted":
      return toLines("output", `Old steps were ${entry.summary === undefined ? "shortened" : "summarised"}.`);
    case "blocked":
      return toLines("error", `Waiting: ${entry.problem}`);
    case "failed":
      return toLines("error", `Failed: ${entry.reason}`);
  }
}

function toLines(tone: TranscriptLine["tone"], text: string, prefix = ""): TranscriptLine[] {
  const lines = text ? stripControlCharacters(text).split("\n") : [];
  return lines.map((line) => ({ tone, text: prefix + line }));
}

function abridgeOutput(text: string): string {
  const lines = text.split("\n").map((line) => truncate(line, 200));
  if (lines.length <= MAX_RESULT_LINES + 1) return lines.join("\n");
  const half = MAX_RESULT_LINES / 2;
  const gap = `… ${formatCount(lines.length - MAX_RESULT_LINES, "line")} …`;
  return [...lines.slice(0, half), gap, ...lines.slice(-half)].join("\n");
}
