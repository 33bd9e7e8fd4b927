import type { Storage } from "../adapters/disk/store-folder";
import { withPictures } from "../adapters/model/pictures";
import { retrying } from "../adapters/model/retry";
import { createService } from "../api/service";
import type { Change, Client } from "../api/table";
import { recall } from "../core/knowledge/recall";
import { runRouter } from "../core/router/router";
import { createDesk } from "../core/tickets/desk";
import { Scheduler } from "../core/tickets/scheduler";
import { LocalRunner } from "../core/worker/local-runner";
import type { Budgets } from "../domain/budget";
import type { Clock } from "../domain/clock";
import type { Device } from "../domain/device";
import { Listeners } from "../domain/listeners";
import type { Log } from "../domain/log";
import type { Alert } from "../domain/loop";
import type { RecallQuery } from "../domain/recall";
import { messageOf } from "../domain/refusal";
import { sessionId } from "../domain/ticket";
import { Journal } from "../store/journal";
import type { Configuration } from "./configuration";

export interface RuntimeParts {
  storage: Storage;
  device: Device;
  clock: Clock;
  configuration: () => Configuration;
  /** If false, it only reads and records: nothing is routed and no Worker starts. */
  working: boolean;
}

export interface Runtime {
  service: Client;
  close(): Promise<void>;
}

/** Wires the features to the journal and to each other's ports. */
export async function startRuntime({ storage, device, clock, configuration, working }: RuntimeParts): Promise<Runtime> {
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

  const sessionLog = async (ticket: string, subAgent?: string): Promise<Log> =>
    announcing(await storage.session(sessionId(ticket, subAgent)), () => changes.tell({ session: ticket }));
  const { attachments } = storage;
  const model = retrying(
    () => withPictures(configuration().model, attachments, configuration().seesPictures),
    clock,
    alertFor("model"),
  );
  const lookUp = (query: RecallQuery): string => recall(journal.view, query);
  const budgets = (): Budgets => configuration().budgets;
  const secrets = (): string[] => configuration().secrets;
  const desk = createDesk({ journal, attachments, clock, budgets, recall: lookUp });
  const runner = new LocalRunner({
    sessionLog,
    desk,
    device,
    model,
    clock,
    secrets,
    windowTokens: () => configuration().windowTokens,
  });
  const slots = (): number => (working ? configuration().maxWorkers : 0);
  const scheduler = new Scheduler({ journal, runner, clock, slots, budgets, alert: alertFor("scheduler") });
  const service = createService(
    {
      journal,
      sessionLog,
      attachments,
      device,
      clock,
      model,
      secrets,
      host: working ? process.pid : null,
      alerts: () => [...new Set(alerts.values())].filter((message) => message !== undefined),
      wakeScheduler: scheduler.wake,
      onChange: changes.add,
    },
    { person: "user" },
  );

  // Nobody may see what the last owner left running. A full disk must not keep the store from being read, though.
  try {
    await scheduler.reconcile(0);
    if (working) await service.call("retry", {});
  } catch (error) {
    alertFor("scheduler")(messageOf(error));
  }

  const closing = new AbortController();
  const passThrough = (): boolean => configuration().passThrough;
  const loops = [
    scheduler.run(closing.signal),
    ...(working
      ? [
          runRouter(
            { journal, model, clock, recall: lookUp, passThrough, dayBudget: () => budgets().day, alertFor },
            closing.signal,
          ),
        ]
      : []),
  ];
  return {
    service,
    async close(): Promise<void> {
      closing.abort();
      await Promise.all(loops);
      await journal.close();
    },
  };
}

function announcing(log: Log, announce: () => void): Log {
  return {
    get length(): number {
      return log.length;
    },
    read: (from, to) => log.read(from, to),
    append: (records) => log.append(records).then(announce),
  };
}
