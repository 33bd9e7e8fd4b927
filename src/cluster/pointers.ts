// All that Temporal is given, and so all that its histories hold: ids and numbers.

/** One run of a ticket, named by the time at which the journal started it. */
export interface Run {
  ticket: string;
  run: number;
}

/** The Worker of a run or, with `agent`, one of its sub-agents. */
export interface Seat extends Run {
  agent?: string;
}

export type Standing = "running" | "paused" | "ended";

/** What only the workflow knows. `live` are the agent's jobs that were running when its device last spoke. */
export interface Seen {
  live: string[];
  subAgents: Record<string, Standing>;
}

/** `subAgents` are those that should exist. The calls to `run` wait on the hub, under their place in the session. */
export type Turn = { subAgents: string[] } & (
  | { kind: "again" }
  | { kind: "rest" }
  | { kind: "pause" }
  | { kind: "run"; position: number }
  | { kind: "wait"; jobs: string[]; ms?: number }
);

export interface LoopActivities {
  step(seat: Seat, seen: Seen): Promise<Turn>;
}

/** `perform` and `jobEnd` return the jobs that are live. */
export interface DeviceActivities {
  begin(seat: Seat): Promise<void>;
  perform(seat: Seat, position: number): Promise<string[]>;
  jobEnd(seat: Seat, jobs: string[]): Promise<string[]>;
  end(seat: Seat): Promise<void>;
}

export interface Start extends Run {
  deviceQueue: string;
  /** Carried over when it continues as new. The Worker's own name is empty. */
  agents?: Record<string, { live: string[]; standing: Standing }>;
}

export const WORKFLOW = "worker";
export const SIGNALS = { message: "message", stop: "stop" };

/** The run is no longer its ticket's, or its device has forgotten it. It is no failure: the scheduler knows what next. */
export const OVER = "This run is over.";
