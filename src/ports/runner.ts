/** Runs Workers: in this process on one machine, or as Temporal workflows in a team. */
export interface WorkerRunner {
  /** Settles when the Worker rests or the signal is aborted, and only once its processes are gone. */
  run(ticket: string, signal: AbortSignal): Promise<void>;
  /** Tells a running Worker that it has a message. */
  wake(ticket: string): void;
  /** Returns a number that rises whenever the Worker gets something done. Absent if Workers outlive this process. */
  measureProgress?(ticket: string): Promise<number>;
}
