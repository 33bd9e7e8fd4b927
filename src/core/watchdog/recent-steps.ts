import { type EntryOf, readSessionRecords, type SessionRecord } from "../../domain/sessions/entry";
import type { ToolCall } from "../../domain/sessions/model";
import { formatCount, toOneLine } from "../../lib/text";
import type { Log } from "../../ports/log";

const KEPT_STEPS = 24;
/** So many entries hold that many steps, and a ticket's older ones are not read. */
const MAX_ENTRIES_READ = 200;
const LOOP = { steps: 16, distinct: 4 };
/** What differs between two runs of one command. */
const JOB_IDS_AND_TIMES = /\bj\d+\b|\d+(\.\d+)? ?(ms|s|seconds?)\b|\d\d:\d\d(:\d\d)?(\.\d+)?/g;

export interface FinishedStep extends ToolCall {
  result: string;
}

/** What one agent has done lately, as its session shows it. Waiting is not doing. */
export class RecentSteps {
  /** Since a person or the Watchdog last spoke to it. */
  steps: FinishedStep[] = [];
  /** How many steps have been seen. */
  stepCount = 0;
  /** Rises with each sign of life. */
  activityCount = 0;
  /** The last call that it made, whether or not that has ended. */
  lastCall: ToolCall | undefined;
  private position = 0;
  private open: ToolCall[] = [];
  /** The call that started each job that runs. */
  private readonly jobs = new Map<string, ToolCall>();

  constructor(private readonly log: Log) {}

  async readNewEntries(): Promise<void> {
    const from = Math.max(this.position, this.log.length - MAX_ENTRIES_READ);
    const records = await readSessionRecords(this.log, from, this.log.length);
    this.position = from + records.length;
    for (const record of records) this.add(record);
  }

  /** The evidence, if its last steps are a few that come again and again with the same results. */
  findLoopEvidence(): string[] | undefined {
    const last = this.steps.slice(-LOOP.steps);
    const same = new Map<string, FinishedStep[]>();
    for (const step of last) {
      const key = `${step.name} ${step.arguments} ${step.result.replace(JOB_IDS_AND_TIMES, "")}`;
      same.set(key, [...(same.get(key) ?? []), step]);
    }
    if (last.length < LOOP.steps || same.size > LOOP.distinct) return undefined;
    return [
      `Its last ${LOOP.steps} steps were only ${formatCount(same.size, "call")}, with the same results each time.`,
      ...[...same.values()].map(
        (steps) => `${steps.length} × ${describeToolCall(steps[0])} → ${toOneLine(steps[0]?.result ?? "", 120)}`,
      ),
    ];
  }

  private add(record: SessionRecord): void {
    if (record.kind === "completion") {
      this.open = record.calls;
      this.lastCall = record.calls.findLast(({ name }) => name !== "wait") ?? this.lastCall;
    } else if (record.kind === "message" || (record.kind === "note" && record.finding !== undefined)) {
      this.steps = [];
    } else if (record.kind === "note" || (record.kind === "result" && record.outcome !== "unknown")) {
      this.answered(record);
    } else if (record.kind === "checked" || record.kind === "compacted") {
      this.activityCount++;
    }
  }

  /** A long command is one step, taken when it ends, however often it was waited for. */
  private answered(record: EntryOf<"note" | "result">): void {
    const { job, text } = record;
    const call = record.kind === "result" ? this.open.find(({ id }) => id === record.call) : undefined;
    if (job && !job.ended) {
      if (call?.name === "start") this.jobs.set(job.id, call);
      return;
    }
    const step = this.jobs.get(job?.id ?? "") ?? call;
    this.jobs.delete(job?.id ?? "");
    // A job that a restart has ended is no sign of life.
    if (!step || step.name === "wait" || job?.lost) return;
    this.steps = [...this.steps, { ...step, result: text }].slice(-KEPT_STEPS);
    this.stepCount++;
    this.activityCount++;
  }
}

export function describeToolCall(call: ToolCall | undefined): string {
  return call ? toOneLine(`${call.name} ${call.arguments}`, 160) : "none yet";
}
