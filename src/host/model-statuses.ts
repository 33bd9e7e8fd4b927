import type { ModelStatus, Outage } from "../domain/outage";

/** Collects how model calls are faring in this process and, on a hub, in each loop. */
export class ModelStatuses {
  private readonly bySource = new Map<unknown, ModelStatus>();

  constructor(private readonly onOutagesChange: () => void) {}

  /** Without a status, this forgets the source. */
  set(source: unknown, status?: ModelStatus): void {
    const before = JSON.stringify(this.listOutages());
    if (status) this.bySource.set(source, status);
    else this.bySource.delete(source);
    if (JSON.stringify(this.listOutages()) !== before) this.onOutagesChange();
  }

  listOutages(): Outage[] {
    return [...this.bySource.values()].flatMap(({ outages }) => outages);
  }

  hasWaitingCalls(): boolean {
    return [...this.bySource.values()].some(({ hasWaitingCalls }) => hasWaitingCalls);
  }

  isTicketWaiting(ticket: string): boolean {
    return [...this.bySource.values()].some(
      ({ outages, hasWaitingCalls, waitingTickets }) =>
        (waitingTickets?.includes(ticket) ?? hasWaitingCalls) ||
        outages.some(({ tickets }) => tickets.includes(ticket)),
    );
  }
}
