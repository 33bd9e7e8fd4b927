import { setMaxListeners } from "node:events";
import { DEFAULT_MAX_FEEDBACK_ROUNDS } from "../adapters/channels/settings";
import type { StoreStorage } from "../adapters/disk/store-folder";
import { ModelFailureCounter } from "../adapters/model/failure-counter";
import { withPictures } from "../adapters/model/pictures";
import { withModelRetries } from "../adapters/model/retry";
import { CallDeduplicator } from "../api/call-deduplicator";
import type { ApiClient, ChangeNotice } from "../api/methods";
import { createService } from "../api/service";
import type { Configuration } from "../config/configuration";
import { Eraser } from "../core/knowledge/eraser";
import { recallForModel } from "../core/knowledge/recall";
import { ConflictDetector } from "../core/merging/owner-side/conflict-detector";
import { LandingClaims } from "../core/merging/owner-side/landing-claims";
import type { RoutingRules } from "../core/router/route-by-rules";
import { runRouter } from "../core/router/router";
import type { DeviceAdmin } from "../core/team/api";
import { type DeviceFleet, Scheduler } from "../core/tickets/scheduler";
import { createWorkerHost } from "../core/tickets/worker-host";
import { LocalRunner } from "../core/worker/local-runner";
import type { RecallQuery } from "../domain/knowledge/recall";
import type { Specialist } from "../domain/knowledge/specialist";
import { LOCAL_USER } from "../domain/messages/trigger";
import type { TeamConnections } from "../domain/team";
import type { Budgets } from "../domain/tickets/budget";
import { sessionId } from "../domain/tickets/ticket";
import { Listeners } from "../lib/listeners";
import { type Alert, runOnEachWake } from "../lib/loops";
import { WakeSignal } from "../lib/wake-signal";
import type { Clock } from "../ports/clock";
import type { Device } from "../ports/device";
import { type Log, overrideAppend } from "../ports/log";
import type { WorkerRunner } from "../ports/runner";
import type { WorkerHost } from "../ports/worker-host";
import type { WorktreeHost } from "../ports/worktree-host";
import { Journal } from "../store/journal";
import type { ConfiguredChannels } from "./channels";
import { wireChannels } from "./wire-channels";
import { wireWatchdog } from "./wire-watchdog";

/** What Workers need of the owner, wherever they run. */
export interface OwnerServices {
  journal: Journal;
  desk: WorkerHost;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  alertFor: (source: string) => Alert;
  failures: ModelFailureCounter;
  /** Call it when devices come or go. */
  changed: () => void;
}

export interface WorkerBackend {
  device: WorktreeHost;
  runner: WorkerRunner;
  fleet?: DeviceFleet;
  team?: () => TeamConnections;
  deviceAdmin?: DeviceAdmin;
}

export interface RuntimeDeps {
  storage: StoreStorage;
  /** This machine, or a way to run Workers elsewhere. */
  device: Device | ((owner: OwnerServices) => WorkerBackend);
  clock: Clock;
  configuration: () => Configuration;
  channels: ConfiguredChannels;
  /** If false, it only reads and records: nothing is routed and no Worker starts. */
  runsWork: boolean;
}

export interface Runtime {
  service: ApiClient;
  serviceFor: (person: string) => ApiClient;
  close(): Promise<void>;
}

/** Wires the features to the journal and to each other's ports. */
export async function startRuntime(parts: RuntimeDeps): Promise<Runtime> {
  const { storage, clock, configuration, channels, runsWork: working } = parts;
  const journal = await Journal.open(storage.journal, storage.viewCache, clock);
  const changes = new Listeners<ChangeNotice>();
  journal.onCommit(() => changes.emit({}));

  const alerts = new Map<string, string | undefined>();
  const alertFor =
    (source: string): Alert =>
    (message) => {
      if (alerts.get(source) === message) return;
      alerts.set(source, message);
      changes.emit({});
    };
  journal.onDelay(alertFor("journal"));

  const sessionLog = async (ticket: string, subAgent?: string): Promise<Log> => {
    const log = await storage.session(sessionId(ticket, subAgent));
    return overrideAppend(log, (records) => log.append(records).then(() => changes.emit({ session: ticket })));
  };
  const { attachments } = storage;
  const failures = new ModelFailureCounter();
  const model = withModelRetries(
    () => failures.wrap(withPictures(configuration().model, attachments, configuration().seesPictures)),
    clock,
    alertFor("model"),
  );
  const lookUp = (query: RecallQuery): string => recallForModel(journal.view, query);
  const budgets = (): Budgets => configuration().budgets;
  const secrets = (): string[] => configuration().secrets;
  const desk = createWorkerHost({ journal, attachments, clock, budgets, recall: lookUp });
  const changed = (): void => changes.emit({});
  const windowTokens = (): number => configuration().windowTokens;
  const { device, runner, fleet, team, deviceAdmin }: WorkerBackend =
    typeof parts.device === "function"
      ? parts.device({ journal, desk, sessionLog, alertFor, failures, changed: () => (scheduler.wake(), changed()) })
      : {
          device: parts.device,
          runner: new LocalRunner({
            sessionLog,
            host: desk,
            device: parts.device,
            model,
            clock,
            secrets,
            windowTokens,
          }),
        };
  const slots = (): number => (working ? configuration().maxWorkers : 0);
  const scheduler: Scheduler = new Scheduler({
    journal,
    runner,
    fleet,
    clock,
    slots,
    budgets,
    alert: alertFor("scheduler"),
  });
  const closing = new AbortController();
  // Every loop listens to it.
  setMaxListeners(0, closing.signal);
  const { switchboard, pulls, run } = wireChannels(
    { ...parts, device, journal, attachments, model, secrets, changed, alert: alertFor("pull requests") },
    closing.signal,
  );
  const eraser = new Eraser({ journal, sessionLog, attachments, branches: device.branches });
  const radar = new ConflictDetector(journal.view, device.branches);
  const claims = new LandingClaims(clock);
  const repeats = new CallDeduplicator(journal);
  const serviceFor = (person: string): ApiClient =>
    createService(
      {
        journal,
        sessionLog,
        attachments,
        device,
        clock,
        model,
        workerModel: (name = configuration().workerModel) => ({
          name,
          seesPictures: configuration().seesPictures({ role: "worker", model: name, messages: [], tools: [] }),
        }),
        secrets,
        channels: switchboard,
        pulls,
        branches: device.branches,
        listChangedFiles: (ticket) => device.listChanges(ticket),
        conflictDetector: radar,
        claims,
        eraser,
        host: working ? process.pid : null,
        team,
        deviceAdmin,
        repeats,
        endRun: scheduler.endRun,
        alerts: () => [...new Set(alerts.values())].filter((message) => message !== undefined),
        wakeScheduler: scheduler.wake,
        onChange: changes.add,
      },
      person,
    );
  const service = serviceFor(LOCAL_USER);

  // Nobody may see what the last owner left running. A full disk must not keep the store from being read, though.
  const takeOver = async (): Promise<void> => {
    await scheduler.reconcile(0);
    if (working) await service.call("retry", {});
  };
  const late = await takeOver().then(
    () => [],
    () => [runOnEachWake({ bell: new WakeSignal(), clock, alert: alertFor("start") }, closing.signal, takeOver)],
  );

  const rules = (): RoutingRules => ({
    passThrough: configuration().passThrough,
    maxRounds: channels.settings()?.maxRounds ?? DEFAULT_MAX_FEEDBACK_ROUNDS,
  });
  const specialists = async (): Promise<Specialist[]> => (await device.readSpecialists()).specialists;
  const routing = {
    journal,
    model,
    clock,
    recall: lookUp,
    specialists,
    rules,
    dayBudget: () => budgets().day,
    alertFor,
  };
  const sights = {
    modelFailures: () => failures,
    areWorkersDelayed: () => team?.().loops === 0,
    channelHealth: () => switchboard.health(),
    freeBytes: () => storage.freeBytes(),
  };
  const oversight = { ...parts, ...sights, device, journal, sessionLog, alertFor };
  const loops = [
    ...late,
    scheduler.run(closing.signal),
    eraser.run(clock, alertFor("erasure"), closing.signal),
    run(),
    ...(working ? [runRouter(routing, closing.signal), wireWatchdog(oversight, closing.signal)] : []),
  ];
  return {
    service,
    serviceFor,
    async close(): Promise<void> {
      closing.abort();
      await Promise.all([...loops, switchboard.close()]);
      await journal.close();
    },
  };
}
