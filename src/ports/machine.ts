import type { MachineWait, Runaway } from "../domain/machine";

/** Tells the runtime what the machine's limits do to tickets. A key is a ticket's id, or names another user of checks. */
export interface MachineReports {
  listWaits(): Map<string, MachineWait>;
  /** Returns the commands that have been ended since the last call. */
  takeRunaways(): Map<string, Runaway>;
  /** Returns a function that removes the listener. */
  onChange(listener: () => void): () => void;
}
