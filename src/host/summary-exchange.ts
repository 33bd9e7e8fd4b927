import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { systemClock } from "../adapters/clock";
import { readSummaries, readSummary, writeSummary } from "../adapters/disk/summary-files";
import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import { countInboxItems } from "../core/tickets/inbox-items";
import { LOCAL_USER } from "../domain/messages/trigger";
import { type RepositorySummary, SUMMARY_FORMAT } from "../domain/repository-summary";
import type { DayCost } from "../domain/tickets/budget";
import { needId } from "../domain/tickets/need";
import { getErrorMessage } from "../lib/errors";
import { type Alert, runPeriodically } from "../lib/loops";
import { createMutex } from "../lib/mutex";
import { toOneLine } from "../lib/text";
import type { Clock } from "../ports/clock";
import type { Journal } from "../store/journal";

const INTERVAL_MS = 1000;
const MAX_TITLES = 3;
const MAX_TITLE_CHARS = 100;

export interface SummaryLocation {
  paths: RepositoryPaths;
  /** Only a window knows this. Any other owner keeps what the last window wrote. */
  workspace?: string;
  isStoreDeleted: () => boolean;
}

interface SummaryExchangeDeps extends SummaryLocation {
  journal: Journal;
  clock: Clock;
  configuration: () => Configuration;
  runsWork: boolean;
}

/** Writes this repository's summary, and reads the others' costs while the machine has a budget. No step waits for it. */
export class SummaryExchange {
  /** What the other repositories had spent at the last reading. */
  costsElsewhere: DayCost[] = [];
  private isStale: boolean;
  private readonly withLock = createMutex();

  constructor(private readonly deps: SummaryExchangeDeps) {
    // A process that only reads must leave the store as it is.
    this.isStale = deps.runsWork;
    deps.journal.onCommit(() => (this.isStale = true));
  }

  /** An erasure must write even an unchanged summary, to replace any draft that a crash has left. */
  publish(when: "ifChanged" | "always" = "ifChanged"): Promise<void> {
    const { paths, workspace, isStoreDeleted } = this.deps;
    return this.withLock(async () => {
      const previous = await readSummary(paths.store);
      this.isStale = false;
      const summary = this.summarise(workspace ?? previous?.workspace ?? paths.checkout.root);
      if (isStoreDeleted() || (when === "ifChanged" && isDeepStrictEqual(summary, previous))) return;
      await writeSummary(paths.store, summary).catch((error: unknown) => {
        this.isStale = true;
        throw error;
      });
    });
  }

  async readCostsElsewhere(): Promise<DayCost[]> {
    const { store } = this.deps.paths;
    return (this.costsElsewhere = (await readSummaries(dirname(store), [store])).map(({ summary }) => summary.day));
  }

  /** Runs until the signal is aborted. Only with a budget for the machine is a failure worth the person's attention. */
  run(onCostsChanged: () => void, alert: Alert, signal: AbortSignal): Promise<void> {
    const hasBudget = (): boolean => this.deps.configuration().machineDayUsd !== null;
    return runPeriodically({ intervalMs: INTERVAL_MS, clock: systemClock, alert }, signal, async () => {
      const before = this.costsElsewhere;
      if (hasBudget() && !isDeepStrictEqual(before, await this.readCostsElsewhere())) onCostsChanged();
      if (!this.isStale) return;
      await this.publish().catch((error: unknown) => {
        if (hasBudget())
          throw new Error(`Other repositories cannot count what this one spends today. ${getErrorMessage(error)}`);
      });
    });
  }

  /** If this last write fails, the next owner makes up for it. */
  async close(): Promise<void> {
    if (this.isStale) await this.publish().catch(() => undefined);
  }

  private summarise(workspace: string): RepositorySummary {
    const { journal, clock, paths } = this.deps;
    const { view } = journal;
    const titles = view.needs.newestTickets(MAX_TITLES).map((ticket) => view.tickets.get(ticket).title);
    return {
      format: SUMMARY_FORMAT,
      repository: paths.checkout.repository,
      workspace,
      running: view.tickets.countWithStatus("running"),
      queued: view.tickets.countWithStatus("queued"),
      needs: countInboxItems(view, LOCAL_USER),
      titles: titles.map((title) => toOneLine(title, MAX_TITLE_CHARS)),
      isHeldUp: Boolean(view.needs.find(needId.model) ?? view.needs.find(needId.dayBudget)),
      day: view.days.getCost(clock.now()),
    };
  }
}
