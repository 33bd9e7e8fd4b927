import { type EntryOf, readSessionRecords, type SessionRecord } from "../../domain/sessions/entry";
import type { ToolCall } from "../../domain/sessions/model";
import { formatCount, toOneLine } from "../../lib/text";
import type { Log } from "../../ports/log";

const KEPT_STEPS = 24;
/** This many session entries are enough to hold the steps that are kept, so older entries are not read. */
const MAX_ENTRIES_READ = 200;
/** A loop is this many steps that consist of at most this many distinct calls and results. */
const LOOP = { steps: 16, distinct: 4 };
/** Matches what differs between two runs of one command. */
const JOB_IDS_AND_TIMES = /\bj\d+\b|\d+(\.\d+)? ?(ms|s|seconds?)\b|\d\d:\d\d(:\d\d)?(\.\d+)?/g;

interface FinishedStep extends ToolCall {
  result: string;
}

/** Follows what a Worker or a sub-agent has done lately, by reading its session. A wait does not count as a step. */
export class RecentSteps {
  /** The latest steps since the last message from a person or nudge from the Watchdog. */
  steps: FinishedStep[] = [];
  stepCount = 0;
  /** Counts the steps, checks and compactions, each of which shows that the Worker is alive. */
  activityCount = 0;
  /** The last call other than a wait, whether or not it has ended. */
  lastCall: ToolCall | undefined;
  private position = 0;
  private openCalls: ToolCall[] = [];
  private readonly startCallByJob = new Map<string, ToolCall>();

  constructor(private readonly log: Log) {}

  async readNewEntries(): Promise<void> {
    const from = Math.max(this.position, this.log.length - MAX_ENTRIES_READ);
    const records = await readSessionRecords(this.log, from, this.log.length);
    this.position = from + records.length;
    for (const record of records) this.add(record);
  }

  /** Returns evidence if the last steps repeat a few calls with the same results. */
  findLoopEvidence(): string[] | undefined {
    const last = this.steps.slice(-LOOP.steps);
    const groups = new Map<string, FinishedStep[]>();
    for (const step of last) {
      const key = `${step.name} ${step.arguments} ${step.result.replace(JOB_IDS_AND_TIMES, "")}`;
      groups.set(key, [...(groups.get(key) ?? []), step]);
    }
    if (last.length < LOOP.steps || groups.size > LOOP.distinct) return undefined;
    const describeGroup = (steps: FinishedStep[]): string =>
      `${steps.length} × ${quoteToolCall(steps[0])} → ${toOneLine(steps[0]?.result ?? "", 120)}`;
    const summary = `Its last ${LOOP.steps} steps were only ${formatCount(groups.size, "call")}, with the same results each time.`;
    return [summary, ...[...groups.values()].map(describeGroup)];
  }

  private add(record: SessionRecord): void {
    if (record.kind === "completion") {
      // An outside agent's steps may overlap.
      this.openCalls = record.isObserved ? [...this.openCalls, ...record.calls].slice(-KEPT_STEPS) : record.calls;
      this.lastCall = record.calls.findLast(({ name }) => name !== "wait") ?? this.lastCall;
    } else if (record.kind === "message" || (record.kind === "note" && record.finding !== undefined)) {
      this.steps = [];
    } else if (record.kind === "note" || (record.kind === "result" && record.outcome !== "unknown")) {
      this.addResult(record);
    } else if (record.kind === "checked" || record.kind === "compacted") {
      this.activityCount++;
    }
  }

  /** A long command is one step, taken when it ends, however often it was waited for. */
  private addResult(record: EntryOf<"note" | "result">): void {
    const { job, text } = record;
    const call = record.kind === "result" ? this.openCalls.find(({ id }) => id === record.call) : undefined;
    if (job && !job.ended) {
      if (call?.name === "start") this.startCallByJob.set(job.id, call);
      return;
    }
    const step = this.startCallByJob.get(job?.id ?? "") ?? call;
    this.startCallByJob.delete(job?.id ?? "");
    // A job that a restart has ended is no sign of life.
    if (!step || step.name === "wait" || job?.lost) return;
    this.steps = [...this.steps, { ...step, result: text }].slice(-KEPT_STEPS);
    this.stepCount++;
    this.activityCount++;
  }
}

export function quoteToolCall(call: ToolCall | undefined): string {
  return call ? toOneLine(`${call.name} ${call.arguments}`, 160) : "none yet";
}
