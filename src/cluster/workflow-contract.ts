// All that Temporal is given, and so all that its histories hold: ids and numbers.

/** One run of a ticket, named by the time at which the journal started it. */
export interface RunRef {
  ticket: string;
  run: number;
}

/** The Worker of a run or, with `agent`, one of its sub-agents. */
export interface SessionRef extends RunRef {
  agent?: string;
}

export type DriverStatus = "running" | "paused" | "ended";

/** What only the workflow knows. `live` are the agent's jobs that were running when its device last spoke. */
export interface StepActivityInput {
  live: string[];
  subAgents: Record<string, DriverStatus>;
}

/** `subAgents` are those that should exist. The calls to `run` wait on the hub, under their place in the session. */
export type StepActivityResult = { subAgents: string[] } & (
  | { kind: "again" }
  | { kind: "rest" }
  | { kind: "pause" }
  | { kind: "run"; position: number }
  | { kind: "wait"; jobs: string[]; ms?: number }
);

export interface LoopActivities {
  step(seat: SessionRef, seen: StepActivityInput): Promise<StepActivityResult>;
}

/** `perform` and `jobEnd` return the jobs that are live. */
export interface DeviceActivities {
  begin(seat: SessionRef): Promise<void>;
  perform(seat: SessionRef, position: number): Promise<string[]>;
  jobEnd(seat: SessionRef, jobs: string[]): Promise<string[]>;
  end(seat: SessionRef): Promise<void>;
}

export interface WorkflowInput extends RunRef {
  deviceQueue: string;
  /** Carried over when it continues as new. The Worker's own name is empty. */
  agents?: Record<string, { live: string[]; standing: DriverStatus }>;
}

export const WORKFLOW_NAME = "worker";
export const SIGNAL_NAMES = { message: "message", stop: "stop" };

/** The run is no longer its ticket's, or its device has forgotten it. It is no failure: the scheduler knows what next. */
export const RUN_IS_OVER = "This run is over.";
