import type { ReviewSettings } from "../../domain/review/review";
import type { DeviceCall } from "../../domain/sessions/device-call";
import type { EntryOf, SessionEntry } from "../../domain/sessions/entry";
import type { Clock } from "../../ports/clock";
import type { Model } from "../../ports/model";
import type { OutsideAgent } from "../../ports/outside-agent";
import type { WorkerHost } from "../../ports/worker-host";
import type { Session } from "./session";
import type { WorkerState } from "./state";

export interface Worker {
  ticket: string;
  /** The sub-agent's id, or undefined for the ticket's own Worker. */
  subAgent?: string;
  session: Session;
  host: WorkerHost;
  model: Model;
  /** Takes the model's place. Absent in a team, and for a ticket that has no outside agent. */
  agent?: OutsideAgent;
  clock: Clock;
  /** With no name, this gives the window of `model`. */
  windowTokens: (name?: string) => Promise<number>;
  /** Whether the ticket's model is known to take pictures. */
  seesPictures: () => Promise<boolean>;
  reviewSettings: () => ReviewSettings;
}

/** The runner knows which jobs and sub-agents are still running, which a session cannot show. */
export interface JobStatus {
  isJobRunning(job: string): boolean;
  getSubAgentStatus(id: string): SubAgentStatus;
}

export type SubAgentStatus = { kind: "running" } | PauseStep | { kind: "ended"; report: string };

/** A Worker's next step is chosen from this context. */
export interface StepContext extends Worker {
  state: WorkerState;
  jobStatus: JobStatus;
  /** A person's message or the Watchdog's nudge is waiting to be read. */
  hasMessage: boolean;
  /** A message has arrived, or a job or a sub-agent has ended. Any of these ends a wait. */
  hasNews: boolean;
}

export type WorkerStep =
  | { kind: "record"; entry: SessionEntry }
  /** The runner makes the device calls in parallel, and appends their outcomes in this order. */
  | { kind: "run"; calls: DeviceCall[] }
  /** The runner waits until one of the jobs ends, a sub-agent stops running, an agent acts, the time comes, or a message arrives. */
  | { kind: "wait"; jobs: string[]; untilMs?: number }
  | PauseStep;

/** The Worker cannot go on without a person. The entry goes in the ticket's own session, also for a sub-agent. */
export interface PauseStep {
  kind: "pause";
  entry: EntryOf<"paused" | "blocked">;
}

export function runOnDevice(call: DeviceCall): WorkerStep {
  return { kind: "run", calls: [call] };
}

export function recordEntry(entry: SessionEntry): WorkerStep {
  return { kind: "record", entry };
}
