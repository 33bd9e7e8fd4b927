import type { DeviceCall } from "../../domain/sessions/device-call";
import type { EntryOf, SessionEntry } from "../../domain/sessions/entry";

export interface PauseStep {
  kind: "pause";
  entry: EntryOf<"paused" | "blocked">;
}

export type SubAgentStatus = { kind: "running" } | PauseStep | { kind: "ended"; report: string };

/** What only the driver can see. */
export interface JobStatus {
  isJobRunning(job: string): boolean;
  getSubAgentStatus(id: string): SubAgentStatus;
}

export type WorkerStep =
  | { kind: "record"; entry: SessionEntry }
  /** Run these together, and append their outcomes in this order. */
  | { kind: "run"; calls: DeviceCall[] }
  /** Until one of the jobs ends, a sub-agent stops running, the time comes, or a message arrives. */
  | { kind: "wait"; jobs: string[]; untilMs?: number }
  /** It cannot go on without a person. The ticket's own session records that, with this entry. */
  | PauseStep;

export function runOnDevice(call: DeviceCall): WorkerStep {
  return { kind: "run", calls: [call] };
}

export function recordEntry(entry: SessionEntry): WorkerStep {
  return { kind: "record", entry };
}
