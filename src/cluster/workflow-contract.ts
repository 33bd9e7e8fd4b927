// Everything that Temporal is given. It is only ids and numbers, because no erasure reaches Temporal's histories.
// Running workflows depend on every field, activity and string in this file, so never rename one.

/** One run of a ticket, where `run` is the time at which the journal started it. */
export interface RunRef {
  ticket: string;
  run: number;
}

/** The session of a run's Worker or, with `agent`, of one of its sub-agents. */
export interface SessionRef extends RunRef {
  agent?: string;
}

export type DriverStatus = "running" | "paused" | "ended";

/** What only the workflow knows. `live` lists the session's jobs that were running when its device last answered. */
export interface StepActivityInput {
  live: string[];
  subAgents: Record<string, DriverStatus>;
}

/** What to do next. `subAgents` lists the sub-agents that should exist. For "run", the hub holds the device calls. */
export type StepActivityResult = { subAgents: string[] } & (
  | { kind: "again" }
  | { kind: "rest" }
  | { kind: "pause" }
  | { kind: "run"; position: number }
  | { kind: "wait"; jobs: string[]; ms?: number }
);

export interface LoopActivities {
  step(ref: SessionRef, input: StepActivityInput): Promise<StepActivityResult>;
}

/** `perform` runs the calls at a position, and `jobEnd` waits for any job to end. Both return the running jobs. */
export interface DeviceActivities {
  begin(ref: SessionRef): Promise<void>;
  perform(ref: SessionRef, position: number): Promise<string[]>;
  jobEnd(ref: SessionRef, jobs: string[]): Promise<string[]>;
  end(ref: SessionRef): Promise<void>;
}

export interface WorkflowInput extends RunRef {
  deviceQueue: string;
  /** The sessions' states, by sub-agent id or `WORKER_KEY`, carried over when the workflow continues as new. */
  agents?: Record<string, { live: string[]; standing: DriverStatus }>;
}

/** Stands for the Worker itself where sessions are listed by sub-agent id. */
export const WORKER_KEY = "";
export const WORKFLOW_NAME = "worker";
export const SIGNAL_NAMES = { message: "message", stop: "stop" };

/** The ticket has moved on, or its device has forgotten the run. This is no failure: the scheduler takes over. */
export const RUN_IS_OVER = "This run is over.";
