import { setMaxListeners } from "node:events";
import { MAX_ROUNDS } from "../adapters/channels/settings";
import type { Storage } from "../adapters/disk/store-folder";
import { Failures } from "../adapters/model/failures";
import { withPictures } from "../adapters/model/pictures";
import { retrying } from "../adapters/model/retry";
import { Repeats } from "../api/repeats";
import { createService } from "../api/service";
import type { Change, Client } from "../api/table";
import { Eraser } from "../core/knowledge/eraser";
import { recallText } from "../core/knowledge/recall";
import { Radar } from "../core/landing/radar";
import { LandingClaims } from "../core/merging/claims";
import type { Rules } from "../core/router/fast-path";
import { runRouter } from "../core/router/router";
import type { DeviceAdmin } from "../core/team/api";
import { createDesk } from "../core/tickets/desk";
import { type Fleet, Scheduler } from "../core/tickets/scheduler";
import { LocalRunner } from "../core/worker/local-runner";
import { Bell } from "../domain/bell";
import type { Budgets } from "../domain/budget";
import type { Clock } from "../domain/clock";
import type { Desk, Runner } from "../domain/desk";
import type { Device, Holder } from "../domain/device";
import { Listeners } from "../domain/listeners";
import { type Log, withAppend } from "../domain/log";
import { type Alert, loop } from "../domain/loop";
import type { Team } from "../domain/overview";
import type { RecallQuery } from "../domain/recall";
import type { Specialist } from "../domain/specialist";
import { sessionId } from "../domain/ticket";
import { USER } from "../domain/trigger";
import { Journal } from "../store/journal";
import type { Channels } from "./channels";
import type { Configuration } from "./configuration";
import { connectOutside } from "./outside";
import { runOversight } from "./oversight";

/** What Workers need of the owner, wherever they run. */
export interface Owner {
  journal: Journal;
  desk: Desk;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  alertFor: (source: string) => Alert;
  failures: Failures;
  /** Call it when devices come or go. */
  changed: () => void;
}

export interface Execution {
  device: Holder;
  runner: Runner;
  fleet?: Fleet;
  team?: () => Team;
  deviceAdmin?: DeviceAdmin;
}

export interface RuntimeParts {
  storage: Storage;
  /** This machine, or a way to run Workers elsewhere. */
  device: Device | ((owner: Owner) => Execution);
  clock: Clock;
  configuration: () => Configuration;
  channels: Channels;
  /** If false, it only reads and records: nothing is routed and no Worker starts. */
  working: boolean;
}

export interface Runtime {
  service: Client;
  serviceFor: (person: string) => Client;
  close(): Promise<void>;
}

/** Wires the features to the journal and to each other's ports. */
export async function startRuntime(parts: RuntimeParts): Promise<Runtime> {
  const { storage, clock, configuration, channels, working } = parts;
  const journal = await Journal.open(storage.journal, storage.viewCache, clock);
  const changes = new Listeners<Change>();
  journal.onCommit(() => changes.tell({}));

  const alerts = new Map<string, string | undefined>();
  const alertFor =
    (source: string): Alert =>
    (message) => {
      if (alerts.get(source) === message) return;
      alerts.set(source, message);
      changes.tell({});
    };
  journal.onDelay(alertFor("journal"));

  const sessionLog = async (ticket: string, subAgent?: string): Promise<Log> => {
    const log = await storage.session(sessionId(ticket, subAgent));
    return withAppend(log, (records) => log.append(records).then(() => changes.tell({ session: ticket })));
  };
  const { attachments } = storage;
  const failures = new Failures();
  const model = retrying(
    () => failures.of(withPictures(configuration().model, attachments, configuration().seesPictures)),
    clock,
    alertFor("model"),
  );
  const lookUp = (query: RecallQuery): string => recallText(journal.view, query);
  const budgets = (): Budgets => configuration().budgets;
  const secrets = (): string[] => configuration().secrets;
  const desk = createDesk({ journal, attachments, clock, budgets, recall: lookUp });
  const changed = (): void => changes.tell({});
  const windowTokens = (): number => configuration().windowTokens;
  const { device, runner, fleet, team, deviceAdmin }: Execution =
    typeof parts.device === "function"
      ? parts.device({ journal, desk, sessionLog, alertFor, failures, changed: () => (scheduler.wake(), changed()) })
      : {
          device: parts.device,
          runner: new LocalRunner({ sessionLog, desk, device: parts.device, model, clock, secrets, windowTokens }),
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
  const { switchboard, pulls, run } = connectOutside(
    { ...parts, device, journal, attachments, model, secrets, changed, alert: alertFor("pull requests") },
    closing.signal,
  );
  const eraser = new Eraser({ journal, sessionLog, attachments, branches: device.branches });
  const radar = new Radar(journal.view, device.branches);
  const claims = new LandingClaims(clock);
  const repeats = new Repeats(journal);
  const serviceFor = (person: string): Client =>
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
        changes: (ticket) => device.changes(ticket),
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
  const service = serviceFor(USER);

  // Nobody may see what the last owner left running. A full disk must not keep the store from being read, though.
  const takeOver = async (): Promise<void> => {
    await scheduler.reconcile(0);
    if (working) await service.call("retry", {});
  };
  const late = await takeOver().then(
    () => [],
    () => [loop({ bell: new Bell(), clock, alert: alertFor("start") }, closing.signal, takeOver)],
  );

  const rules = (): Rules => ({
    passThrough: configuration().passThrough,
    maxRounds: channels.settings()?.maxRounds ?? MAX_ROUNDS,
  });
  const specialists = async (): Promise<Specialist[]> => (await device.roster()).specialists;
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
    failures: () => failures,
    isHeldUp: () => team?.().loops === 0,
    channels: () => switchboard.health(),
    freeBytes: () => storage.freeBytes(),
  };
  const oversight = { ...parts, ...sights, device, journal, sessionLog, alertFor };
  const loops = [
    ...late,
    scheduler.run(closing.signal),
    eraser.run(clock, alertFor("erasure"), closing.signal),
    run(),
    ...(working ? [runRouter(routing, closing.signal), runOversight(oversight, closing.signal)] : []),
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
