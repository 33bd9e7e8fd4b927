import type { SessionEntry } from "../../../domain/sessions/entry";
import { WakeSignal } from "../../../lib/wake-signal";

/** Holds an agent's entries until the Worker's next step takes them. */
export class EntryQueue {
  readonly changed = new WakeSignal();
  /** The size of all entries so far. */
  totalLength = 0;
  /** The entry that ends the run. What the agent does after it is dropped. */
  ending: SessionEntry | undefined;
  private entries: SessionEntry[] = [];

  add(entry: SessionEntry): void {
    if (this.ending) return;
    this.totalLength += JSON.stringify(entry).length;
    this.entries.push(entry);
    this.changed.notify();
  }

  end(entry: SessionEntry): void {
    this.ending ??= entry;
    this.changed.notify();
  }

  /** Takes the entries up to the first call that the Worker must answer. */
  take(): SessionEntry[] {
    const count = this.entries.findIndex(isRuntimeCall) + 1;
    return this.entries.splice(0, count || this.entries.length);
  }

  /** Takes all entries, leaving out the calls that the Worker would have to answer. */
  takeObserved(): SessionEntry[] {
    return this.entries.splice(0).filter((entry) => !isRuntimeCall(entry));
  }
}

function isRuntimeCall(entry: SessionEntry): boolean {
  return entry.kind === "completion" && !entry.isObserved;
}
