import type { RepositoryStorage } from "../adapters/disk/store-folder";
import { createQueuedModel } from "../adapters/model/availability/queued-model";
import { withPictures } from "../adapters/model/pictures";
import type { ChangeNotice } from "../api/methods";
import type { Configuration } from "../config/configuration";
import { recallForModel } from "../core/knowledge/recall";
import type { HostKind } from "../domain/host-kind";
import type { RecallQuery } from "../domain/knowledge/recall";
import { describeOutages } from "../domain/outage";
import type { Budgets } from "../domain/tickets/budget";
import { sessionId } from "../domain/tickets/ticket";
import { Listeners } from "../lib/listeners";
import type { Alert } from "../lib/loops";
import type { BlobStore } from "../ports/blob-store";
import type { Clock } from "../ports/clock";
import { type Log, overrideAppend } from "../ports/log";
import type { Model } from "../ports/model";
import { Journal } from "../store/journal";
import type { ConfiguredChannels } from "./channels";
import { ModelStatuses } from "./model-statuses";
import { SummaryExchange, type SummaryLocation } from "./summary-exchange";

/** What kind of process this is. A background host can be asked to stop. */
export interface HostRole {
  hostKind?: HostKind;
  stopBackground?: () => void;
  /** The folder or workspace file that a window has open. */
  workspace?: string;
}

export interface HostDeps extends HostRole {
  storage: RepositoryStorage;
  clock: Clock;
  configuration: () => Configuration;
  channels: ConfiguredChannels;
  /** If false, the runtime only reads and records: nothing is routed and no Worker starts. */
  runsWork: boolean;
  /** Absent on a hub, which is not one of a machine's repositories. */
  summaryLocation?: SummaryLocation;
}

/** What several features share. Each feature's own `Deps` type names the fields that the feature uses. */
export interface SharedServices extends HostDeps {
  journal: Journal;
  attachments: BlobStore;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  /** The configured model, with pictures. Its calls wait out an outage, which `modelStatuses` shows. */
  model: Model;
  modelStatuses: ModelStatuses;
  recall: (query: RecallQuery) => string;
  budgets: () => Budgets;
  summaries: SummaryExchange | undefined;
  secrets: () => string[];
  changes: Listeners<ChangeNotice>;
  /** Each source shows at most one alert, and `alerts` lists those of all sources and the outages. */
  alertFor: (source: string) => Alert;
  alerts: () => string[];
}

export async function openSharedServices(deps: HostDeps, signal: AbortSignal): Promise<SharedServices> {
  const { storage, clock, configuration } = deps;
  const { attachments } = storage;
  const journal = await Journal.open(storage.journal, storage.viewCache, clock);
  const changes = new Listeners<ChangeNotice>();
  const alertsBySource = new Map<string, string | undefined>();
  const alertFor: SharedServices["alertFor"] = (source) => (message) => {
    if (alertsBySource.get(source) === message) return;
    alertsBySource.set(source, message);
    changes.emit({});
  };
  journal.onCommit(() => changes.emit({}));
  journal.onDelay(alertFor("journal"));

  const summaries = deps.summaryLocation && new SummaryExchange({ ...deps, ...deps.summaryLocation, journal });
  if (configuration().machineDayUsd !== null) await summaries?.readCostsElsewhere();

  const modelStatuses = new ModelStatuses(() => changes.emit({}));
  const model = createQueuedModel({
    clock,
    configuration,
    signal,
    getModel: () => withPictures(configuration().model, attachments, configuration().seesPictures),
    windowTokens: (name) => configuration().windowTokens(name),
    onStatus: (status) => modelStatuses.set("host", status),
  });
  return {
    ...deps,
    journal,
    attachments,
    async sessionLog(ticket, subAgent): Promise<Log> {
      const log = await storage.session(sessionId(ticket, subAgent));
      return overrideAppend(log, (records) => log.append(records).then(() => changes.emit({ session: ticket })));
    },
    model,
    modelStatuses,
    recall: (query) => recallForModel(journal.view, query),
    budgets(): Budgets {
      const { budgets, machineDayUsd: usd } = configuration();
      if (usd === null || !summaries) return budgets;
      return { ...budgets, day: { ...budgets.day, machine: { usd, elsewhere: summaries.costsElsewhere } } };
    },
    summaries,
    secrets: () => configuration().secrets,
    changes,
    alertFor,
    alerts: () => [
      ...[...new Set(alertsBySource.values())].filter((message) => message !== undefined),
      ...describeOutages(modelStatuses.listOutages()),
    ],
  };
}
