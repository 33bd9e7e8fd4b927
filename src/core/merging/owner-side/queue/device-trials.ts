import type { QueueEntry } from "../../../../domain/merging/queue";
import {
  type AddChangesCall,
  type AddChangesOutcome,
  type BatchCall,
  type BatchObstacle,
  type CheckBatchCall,
  maskCheckOutput,
} from "../../../../domain/merging/queue-checks";
import { isFromFork } from "../../../../domain/tickets/worktree";
import type { BatchChecker } from "../../../../ports/batch-checker";
import type { View } from "../../../../store/view";
import { requireResult } from "../ticket-files";
import type { BatchTrials } from "./bisect";
import { getConsent } from "./needs";
import type { EntryGroup } from "./next-work";

type Step = Extract<AddChangesOutcome, { kind: "added" }>;

export class BatchObstacleError extends Error {
  constructor(readonly obstacle: BatchObstacle) {
    super("The batch cannot be checked yet.");
  }
}

/** Tries lists of one batch's entries on their device. Each merge and each check is asked for once. */
export class DeviceTrials implements BatchTrials<QueueEntry> {
  private readonly call: BatchCall;
  private readonly steps = new Map<string, AddChangesOutcome>();
  private readonly failures = new Map<string, string | undefined>();

  constructor(
    private readonly deps: { view: View; batches: BatchChecker; secrets: string[]; signal: AbortSignal },
    private readonly group: EntryGroup,
  ) {
    const { ticket, head, entries } = group;
    const { silent, base } = deps.view.tickets.get(ticket);
    const untrusted = isFromFork(base) ? "fork" : silent ? "words" : undefined;
    this.call = { ticket, head, untrusted, consent: getConsent(deps.view, entries) };
  }

  /** Returns a step for each entry up to the first whose changes conflict. */
  async combine(entries: QueueEntry[]): Promise<Step[]> {
    const { batches, signal } = this.deps;
    const steps: Step[] = [];
    for (const entry of entries) {
      signal.throwIfAborted();
      const onto = steps.at(-1)?.commit ?? this.call.head;
      const key = `${onto} ${entry.ticket}`;
      const outcome =
        this.steps.get(key) ??
        (await batches.addChanges({ ...this.call, onto, changes: this.getChanges(entry) }, signal));
      this.steps.set(key, outcome);
      if (outcome.kind === "conflict") break;
      if (outcome.kind !== "added") throw new BatchObstacleError(outcome);
      steps.push(outcome);
    }
    return steps;
  }

  async findConflict(entries: QueueEntry[]): Promise<number> {
    const { length } = await this.combine(entries);
    return length < entries.length ? length : -1;
  }

  async findFailure(entries: QueueEntry[], retriesFailures: boolean): Promise<string | undefined> {
    const commit = (await this.combine(entries)).at(-1)?.commit;
    if (commit === undefined || this.wasCheckedOnTip()) return undefined;
    const key = `${commit} ${retriesFailures}`;
    if (this.failures.has(key)) return this.failures.get(key);
    const tickets = entries.map((entry) => this.describeEntry(entry, entries));
    const { batches, secrets, signal } = this.deps;
    const outcome = maskCheckOutput(
      await batches.check({ ...this.call, commit, tickets, retriesFailures }, signal),
      secrets,
    );
    if (outcome.kind !== "judged") throw new BatchObstacleError(outcome);
    this.failures.set(key, outcome.failure);
    return outcome.failure;
  }

  buildsOn({ ticket }: QueueEntry, other: QueueEntry): boolean {
    return this.deps.view.tickets.get(ticket).after === other.ticket;
  }

  /** Whether the batch is one result, whose own checks saw exactly the files that would land. */
  private wasCheckedOnTip(): boolean {
    const { ticket, head, entries } = this.group;
    const { base, evidence } = requireResult(this.deps.view, ticket);
    if (entries.length > 1 || base.kind === "empty" || base.head !== head) return false;
    // A result that started from uncommitted work is verified only if it passes without that work.
    return evidence.label === "verified" || (evidence.label === "checked" && base.commit === head);
  }

  private getChanges({ ticket, commit }: QueueEntry): AddChangesCall["changes"] {
    const { base } = requireResult(this.deps.view, ticket);
    if (base.kind === "empty") throw new Error(`Ticket ${ticket} is in the merge queue, but has no repository.`);
    return { ticket, base: base.commit, commit };
  }

  private describeEntry(entry: QueueEntry, entries: QueueEntry[]): CheckBatchCall["tickets"][number] {
    const { view } = this.deps;
    const { checks, provenBy, missingTests } = requireResult(view, entry.ticket).evidence;
    const lastMessage = view.triggers.newestOfTicket(entry.ticket, 1).map(({ text }) => text);
    const own = checks.filter(({ role, exitCode }) => (role === "check" || role === "reproduce") && exitCode !== null);
    return {
      ...this.getChanges(entry),
      request: [...new Set([view.tickets.get(entry.ticket).request, ...lastMessage])].join("\n"),
      own: own.map(({ command }) => command),
      provenBy: provenBy?.names ?? [],
      isBuiltOn: entries.some((other) => this.buildsOn(other, entry)),
      missingTests,
    };
  }
}
