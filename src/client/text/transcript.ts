import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { SET_UP_JOB } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import type { ToolCall } from "../../domain/sessions/model";
import { parseToolArguments } from "../../domain/sessions/tool-calls";
import type { Permission } from "../../domain/tickets/approval";
import { CANNOT_RUN_EXIT_CODES, type Check, type Evidence } from "../../domain/verification/evidence";
import { formatCount, toOneLine, truncate } from "../../lib/text";
import { createEvidenceWording } from "./evidence";
import { formatInEnglish } from "./translate";

const words = createEvidenceWording(formatInEnglish);
const MAX_NAMES = 25;
const MAX_RESULT_LINES = 12;
/** The argument that says most about a call, in order of preference. */
const MAIN_ARGUMENTS = [
  "command",
  "symbol",
  "path",
  "pattern",
  "url",
  "task",
  "evidence",
  "job",
  "query",
  "id",
  "question",
  "text",
  "reason",
  "summary",
];

export interface TranscriptLine {
  tone: "person" | "call" | "output" | "error" | "plain";
  text: string;
}

/** What an entry shows as progress, a line for each step. */
export function describeProgressSteps(entry: SessionEntry, subAgent: string | undefined): string[] {
  if (entry.kind === "started" && entry.job === SET_UP_JOB) return ["set-up"];
  if (entry.kind === "checked") return [describeCheck(entry)];
  const calls = entry.kind === "completion" ? entry.calls.filter(({ name }) => name !== "finish") : [];
  return calls.map((call) => `${subAgent ? `${subAgent}: ` : ""}${describeToolCall(call)}`);
}

export function describeCheck({ role, command, exitCode, tests }: Check): string {
  const counts = tests ? ` (${words.testCounts(tests)})` : "";
  return `${role} ${describeExit(exitCode, tests?.failed)}: ${toOneLine(command, 160)}${counts}`;
}

function describeExit(exitCode: number | null, failedTests = 0): string {
  if (exitCode === null) return "not allowed";
  if (CANNOT_RUN_EXIT_CODES.includes(exitCode)) return `could not start (${exitCode})`;
  return exitCode ? `failed (${exitCode})` : failedTests > 0 ? "failed" : "passed";
}

export function describeEvidence(evidence: Evidence): string {
  const { label, proven, failsOnBase, altered } = evidence;
  const remarks = [
    proven && "a proven fix",
    failsOnBase && label === "failing" && "also without this ticket's changes",
    altered.length > 0 && `but the reproduction was changed in ${altered.join(", ")}`,
  ];
  return [[label, ...remarks.filter(Boolean)].join(", "), ...words.warnings(evidence)].join(". ");
}

/** The tests and files that a result's evidence names. */
export function describeRemarks(evidence: Evidence): string[] {
  return words
    .remarks(evidence)
    .flatMap(({ text, names, count: all }) => [
      `${text}:`,
      ...names.slice(0, MAX_NAMES).map((name) => `  ${toOneLine(name, 200)}`),
      ...(all > MAX_NAMES ? [`  and ${all - MAX_NAMES} more`] : []),
    ]);
}

/** What a person is asked about, in a few words. */
function describePermission(permission: Permission): string {
  if (permission.kind === "setUp") return permission.fault.subject;
  return permission.kind === "hosts"
    ? permission.hosts.join(", ")
    : permission.kind === "plan"
      ? "its plan"
      : permission.command;
}

function describeToolCall(call: ToolCall): string {
  const parsed = parseToolArguments(call, z.record(z.string(), z.unknown()));
  const subject = parsed.ok
    ? MAIN_ARGUMENTS.map((key) => parsed.value[key]).find((value) => typeof value === "string")
    : undefined;
  const where =
    call.name === "look_up" && parsed.ok ? ` (${String(parsed.value.find)}, ${String(parsed.value.path)})` : "";
  return toOneLine(`${call.name} ${subject ?? ""}${where}`, 160);
}

/** Text from people, models and programs must not be able to drive a terminal. */
export function stripControlCharacters(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/** A session entry as lines for a terminal. */
export function transcribeEntry(entry: SessionEntry): TranscriptLine[] {
  switch (entry.kind) {
    case "system":
    case "started":
    case "tools":
    case "overflowed":
    case "paused":
    case "abandoned":
      return [];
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
      return toLines(
        "plain",
        entry.complaint ? "The work goes back to the Worker." : `The result is ${describeEvidence(entry.evidence)}.`,
      );
    case "errand":
      return toLines(
        "plain",
        entry.errand.backTo ? "Going back to an earlier result." : "Bringing the files up to date.",
      );
    case "restacked":
      return toLines("error", entry.conflicts.length > 0 ? `Conflicts: ${entry.conflicts.join(", ")}` : "");
    case "asked":
      return toLines(
        "plain",
        `Needs ${entry.permission.kind === "setUp" ? "set-up" : "an approval"}: ${describePermission(entry.permission)}`,
      );
    case "answered":
      if (entry.retry) return toLines("plain", "The sandbox is tried again.");
      return toLines("plain", entry.allowed ? "Allowed." : "Not allowed.");
    case "compacted":
      return toLines(
        "output",
        entry.summary === undefined ? "Old steps were shortened." : "Old steps were summarised.",
      );
    case "blocked":
      return toLines("error", `Waiting: ${entry.problem}`);
    case "failed":
      return toLines("error", `Failed: ${entry.reason}`);
  }
}

function toLines(tone: TranscriptLine["tone"], text: string, prefix = ""): TranscriptLine[] {
  return text
    ? stripControlCharacters(text)
        .split("\n")
        .map((line) => ({ tone, text: prefix + line }))
    : [];
}

function abridgeOutput(text: string): string {
  const all = text.split("\n").map((line) => truncate(line, 200));
  if (all.length <= MAX_RESULT_LINES + 1) return all.join("\n");
  const half = MAX_RESULT_LINES / 2;
  return [...all.slice(0, half), `… ${formatCount(all.length - MAX_RESULT_LINES, "line")} …`, ...all.slice(-half)].join(
    "\n",
  );
}
