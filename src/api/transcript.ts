import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import type { Permission } from "../domain/approval";
import { SET_UP_JOB } from "../domain/device";
import { type Check, type Evidence, NOT_RUN } from "../domain/evidence";
import type { ToolCall } from "../domain/model";
import type { Entry } from "../domain/session";
import { clip, count, oneLine } from "../domain/text";
import { parseArguments } from "../domain/tool";
import { evidenceWords } from "./evidence-words";
import { english } from "./translate";

const words = evidenceWords(english);
const MAX_NAMES = 25;
const RESULT_LINES = 12;
/** The argument that says most about a call, in order of preference. */
const SUBJECTS = [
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

export interface Line {
  tone: "person" | "call" | "output" | "error" | "plain";
  text: string;
}

/** What an entry shows as progress, a line for each step. */
export function steps(entry: Entry, subAgent: string | undefined): string[] {
  if (entry.kind === "started" && entry.job === SET_UP_JOB) return ["set-up"];
  if (entry.kind === "checked") return [describeCheck(entry)];
  const calls = entry.kind === "completion" ? entry.calls.filter(({ name }) => name !== "finish") : [];
  return calls.map((call) => `${subAgent ? `${subAgent}: ` : ""}${describeCall(call)}`);
}

export function describeCheck({ role, command, exitCode, tests }: Check): string {
  const counts = tests ? ` (${words.tests(tests)})` : "";
  return `${role} ${describeExit(exitCode, tests?.failed)}: ${oneLine(command, 160)}${counts}`;
}

function describeExit(exitCode: number | null, failedTests = 0): string {
  if (exitCode === null) return "not allowed";
  if (NOT_RUN.includes(exitCode)) return `could not start (${exitCode})`;
  return exitCode ? `failed (${exitCode})` : failedTests > 0 ? "failed" : "passed";
}

export function describeEvidence(evidence: Evidence): string {
  const { label, proven, failsOnBase, altered } = evidence;
  const remarks = [
    proven && "a proven fix",
    failsOnBase && label === "failing" && "as the base is",
    altered.length > 0 && `with a reproduction that was altered in ${altered.join(", ")}`,
  ];
  return [[label, ...remarks.filter(Boolean)].join(", "), ...words.warnings(evidence)].join(". ");
}

/** The tests and files that a result's evidence names. */
export function describeRemarks(evidence: Evidence): string[] {
  return words
    .remarks(evidence)
    .flatMap(({ text, names, count: all }) => [
      `${text}:`,
      ...names.slice(0, MAX_NAMES).map((name) => `  ${oneLine(name, 200)}`),
      ...(all > MAX_NAMES ? [`  and ${all - MAX_NAMES} more`] : []),
    ]);
}

/** What a person is asked about, in a few words. */
function subjectOf(permission: Permission): string {
  if (permission.kind === "setUp") return permission.fault.subject;
  return permission.kind === "hosts"
    ? permission.hosts.join(", ")
    : permission.kind === "plan"
      ? "its plan"
      : permission.command;
}

function describeCall(call: ToolCall): string {
  const parsed = parseArguments(call, z.record(z.string(), z.unknown()));
  const subject = parsed.ok
    ? SUBJECTS.map((key) => parsed.value[key]).find((value) => typeof value === "string")
    : undefined;
  const where =
    call.name === "look_up" && parsed.ok ? ` (${String(parsed.value.find)}, ${String(parsed.value.path)})` : "";
  return oneLine(`${call.name} ${subject ?? ""}${where}`, 160);
}

/** Text from people, models and programs must not be able to drive a terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/** A session entry as lines for a terminal. */
export function transcribe(entry: Entry): Line[] {
  switch (entry.kind) {
    case "system":
    case "started":
    case "tools":
    case "overflowed":
    case "paused":
    case "abandoned":
      return [];
    case "prepared":
      return lines("output", [`Worktree: ${entry.worktree.path}`, ...entry.warnings].join("\n"));
    case "message":
      return lines("person", entry.text, "> ");
    case "memory":
      return entry.notes.flatMap(({ id, text }) => lines("output", `Memory ${id}: ${text}`));
    case "note":
      return lines("output", abridged(entry.text));
    case "completion":
      return [
        ...lines("plain", entry.text.trim()),
        ...entry.calls.flatMap((call) => lines("call", describeCall(call), "● ")),
      ];
    case "result":
      return entry.effect ? [] : lines(entry.outcome === "ok" ? "output" : "error", abridged(entry.text), "  ");
    case "committed":
      return lines("plain", `Finished with ${count(entry.files.length, "changed file")}.`);
    case "checked":
      return [
        ...lines("call", describeCheck(entry), "● "),
        ...lines(entry.exitCode ? "error" : "output", abridged(entry.text), "  "),
      ];
    case "judged":
      return lines(
        "plain",
        entry.complaint ? "The work goes back to the Worker." : `The result is ${describeEvidence(entry.evidence)}.`,
      );
    case "errand":
      return lines(
        "plain",
        entry.errand.backTo ? "Going back to an earlier result." : "Bringing the files up to date.",
      );
    case "restacked":
      return lines("error", entry.conflicts.length > 0 ? `Conflicts: ${entry.conflicts.join(", ")}` : "");
    case "asked":
      return lines(
        "plain",
        `Needs ${entry.permission.kind === "setUp" ? "set-up" : "an approval"}: ${subjectOf(entry.permission)}`,
      );
    case "answered":
      if (entry.retry) return lines("plain", "The sandbox is tried again.");
      return lines("plain", entry.allowed ? "Allowed." : "Not allowed.");
    case "compacted":
      return lines("output", entry.summary === undefined ? "Old steps were pruned." : "Old steps were summarised.");
    case "blocked":
      return lines("error", `Waiting: ${entry.problem}`);
    case "failed":
      return lines("error", `Failed: ${entry.reason}`);
  }
}

function lines(tone: Line["tone"], text: string, prefix = ""): Line[] {
  return text
    ? printable(text)
        .split("\n")
        .map((line) => ({ tone, text: prefix + line }))
    : [];
}

function abridged(text: string): string {
  const all = text.split("\n").map((line) => clip(line, 200));
  if (all.length <= RESULT_LINES + 1) return all.join("\n");
  const half = RESULT_LINES / 2;
  return [...all.slice(0, half), `… ${count(all.length - RESULT_LINES, "line")} …`, ...all.slice(-half)].join("\n");
}
