import * as z from "zod";
import type { HostKind } from "./host-kind";
import { DayCost } from "./tickets/budget";

/** Fields may be added within a format. A release leaves out a summary of any other format. */
export const SUMMARY_FORMAT = 1;

/** What a repository's owner tells the machine's other processes, which never open its store. */
export const RepositorySummary = z.object({
  format: z.literal(SUMMARY_FORMAT),
  repository: z.string(),
  /** The folder or workspace file of the last window that hosted the repository, or else its checkout. */
  workspace: z.string(),
  running: z.number(),
  queued: z.number(),
  needs: z.number(),
  /** The titles of the last few tickets that have come to need the person. */
  titles: z.array(z.string()),
  /** A missing model or a used-up budget holds up all work. */
  isHeldUp: z.boolean(),
  day: DayCost,
});
export type RepositorySummary = z.infer<typeof RepositorySummary>;

/** A repository as a list shows it. With no host nothing runs, so its unfinished tickets all count as queued. */
export interface RepositoryStatus
  extends Omit<RepositorySummary, "format" | "day">, Pick<DayCost, "costUsd" | "estimatedUsd"> {
  name: string;
  host: { kind: HostKind | "unknown"; pid: number } | null;
}

export function hasWorkOrNeeds({ running, queued, needs }: RepositoryStatus): boolean {
  return running + queued + needs > 0;
}
