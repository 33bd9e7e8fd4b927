import type { LandingTarget, QueueEntry } from "../../domain/merging/queue";
import { Table } from "../table";

export class MergeQueueTable extends Table<QueueEntry> {
  forTarget({ checkout, branch }: LandingTarget): QueueEntry[] {
    return this.where("body ->> 'checkout' = ? AND body ->> 'branch' = ? ORDER BY seq", checkout, branch);
  }
}
