import { setMaxListeners } from "node:events";
import { CallDeduplicator } from "../api/call-deduplicator";
import type { ApiClient } from "../api/methods";
import { createService, type ServiceDeps } from "../api/service";
import { getAgentOptions } from "../config/configuration";
import { Eraser } from "../core/knowledge/eraser";
import { runTriggerExpiry } from "../core/knowledge/trigger-expiry";
import { ConflictDetector } from "../core/merging/owner-side/conflict-detector";
import { LandingClaims } from "../core/merging/owner-side/landing-claims";
import { MergeQueue } from "../core/merging/owner-side/queue/merge-queue";
import { enqueueByRule } from "../core/merging/rules/apply";
import { runRouter } from "../core/router/router";
import type { DeviceAdmin } from "../core/team/api";
import { assignAgent } from "../core/tickets/assign-agent";
import { type DeviceFleet, Scheduler } from "../core/tickets/scheduler";
import { createSpendRecorder, createWorkerHost } from "../core/tickets/worker-host";
import { runWatchdog } from "../core/watchdog/watchdog";
import { LocalRunner } from "../core/worker/local-runner";
import { LOCAL_USER } from "../domain/messages/trigger";
import type { ReviewSettings } from "../domain/review/review";
import type { TeamConnections } from "../domain/team";
import { type AgentOptions, OWN_WORKER } from "../domain/tickets/agent-choice";
import { waitForOwnTurn } from "../lib/event-loop";
import { runOnEachWake } from "../lib/loops";
import { WakeSignal } from "../lib/wake-signal";
import type { Device } from "../ports/device";
import type { WorkerRunner } from "../ports/runner";
import type { WorkerHost } from "../ports/worker-host";
import type { WorktreeHost } from "../ports/worktree-host";
import { type HostDeps, openSharedServices, type SharedServices } from "./services";
import { wireChannels, wireRouter, wireWatchdog } from "./wiring";

const TEAM_AGENT_OPTIONS: AgentOptions = { agents: [], defaultAgent: OWN_WORKER, isTeam: true };

/** What Workers need from the owner, wherever they run. */
export interface OwnerServices extends Pick<SharedServices, "journal" | "sessionLog" | "alertFor" | "modelStatuses"> {
  workerHost: WorkerHost;
  /** Call this when a device or a loop comes or goes, or Temporal's health changes. */
  onCapacityChanged: () => void;
}

/** Where tickets' files are, and what runs their Workers. Only a hub has the optional fields. */
export interface WorkerBackend {
  device: WorktreeHost;
  runner: WorkerRunner;
  fleet?: DeviceFleet;
  team?: () => TeamConnections;
  deviceAdmin?: DeviceAdmin;
}

interface RuntimeDeps extends HostDeps {
  /** This machine's device or, on a hub, a function that connects the team's devices. */
  device: Device | ((owner: OwnerServices) => WorkerBackend);
}

export interface Runtime {
  /** The API for this machine's own user. A hub calls `serviceFor` for each person who connects. */
  service: ApiClient;
  serviceFor: (person: string) => ApiClient;
  close(): Promise<void>;
}

/** Connects each feature of src/core to the journal and to its ports, and starts the features' loops. */
export async function startRuntime(deps: RuntimeDeps): Promise<Runtime> {
  const closing = new AbortController();
  const { signal } = closing;
  // Every loop listens to this signal, and Node would warn about more than ten listeners.
  setMaxListeners(0, signal);
  const shared = await openSharedServices(deps, signal);
  const { journal, clock, configuration, runsWork, changes, alertFor, summaries } = shared;

  const { device, runner, fleet, team, deviceAdmin } = createWorkerBackend(shared, deps.device, () => {
    scheduler.wake();
    changes.emit({});
  });
  const services = { ...shared, device, runner, fleet, team, deviceAdmin, branches: device.branches };
  const slots = (): number => (runsWork ? configuration().maxWorkers : 0);
  const maxUnreadResults = (): number => configuration().maxUnreadResults;
  const scheduler: Scheduler = new Scheduler({ ...services, slots, maxUnreadResults, alert: alertFor("scheduler") });
  const eraser = new Eraser({ ...services, publishSummary: async () => summaries?.publish("always") });
  const mergeQueue = new MergeQueue({
    ...services,
    batches: device.batches,
    readSecrets: async () => [...shared.secrets(), ...(await device.readSecrets())],
    onActivity: () => changes.emit({}),
  });
  const { supervisor, pulls, syncPullRequests } = wireChannels(shared, device, signal);

  const apiDeps: ServiceDeps = {
    ...services,
    workerModel: async (name = configuration().workerModel) => ({
      name,
      seesPictures: await configuration().seesPictures({ role: "worker", model: name }),
    }),
    agentOptions: () => (team ? TEAM_AGENT_OPTIONS : getAgentOptions(configuration())),
    defaultAgent: () => (team ? OWN_WORKER : configuration().defaultAgent),
    outages: () => shared.modelStatuses.listOutages(),
    channels: supervisor,
    pulls,
    listChangedFiles: (ticket) => device.listChanges(ticket),
    conflictDetector: new ConflictDetector(journal.view, device.branches),
    claims: new LandingClaims(clock),
    mergeQueue,
    eraser,
    host: runsWork ? process.pid : null,
    deduplicator: new CallDeduplicator(journal),
    endRun: scheduler.endRun,
    wakeScheduler: scheduler.wake,
    readCostsElsewhere: async () => (await summaries?.readCostsElsewhere()) ?? [],
    onChange: changes.add,
  };
  const service = createService(apiDeps, LOCAL_USER);

  // No client may see the last owner's tickets as still running, so they are put right before the API is offered.
  const takeOver = async (): Promise<void> => {
    await scheduler.reconcile(0);
    if (runsWork) await service.call("retry", {});
  };
  const loops: Promise<void>[] = [];
  await waitForOwnTurn();
  // A full disk must not keep the store from being read, so a failed takeover is retried in the background.
  await takeOver().catch(() => {
    loops.push(runOnEachWake({ wakeSignal: new WakeSignal(), clock, alert: alertFor("start") }, signal, takeOver));
  });
  await waitForOwnTurn();
  loops.push(scheduler.run(signal), eraser.run(clock, alertFor("erasure"), signal));
  if (summaries) loops.push(summaries.run(scheduler.wake, alertFor("summary"), signal));
  if (runsWork) {
    const keepDays = (): number => configuration().keepIgnoredDays;
    loops.push(
      syncPullRequests(),
      mergeQueue.run(alertFor("merge queue"), signal),
      runRouter(wireRouter(shared, device), signal),
      runTriggerExpiry({ journal, clock, keepDays, alert: alertFor("expiry") }, signal),
      runWatchdog(wireWatchdog(services, supervisor), alertFor, signal),
    );
  }

  return {
    service,
    serviceFor: (person) => createService(apiDeps, person),
    async close(): Promise<void> {
      closing.abort();
      await Promise.all([...loops, supervisor.close()]);
      await summaries?.close();
      await journal.close();
    },
  };
}

function createWorkerBackend(
  shared: SharedServices,
  device: RuntimeDeps["device"],
  changed: () => void,
): WorkerBackend {
  const host = createWorkerHost({ ...shared, onResult: enqueueByRule });
  if (typeof device === "function") return device({ ...shared, workerHost: host, onCapacityChanged: changed });
  const windowTokens = (model?: string): Promise<number> => shared.configuration().windowTokens(model);
  const reviewSettings = (): ReviewSettings => shared.configuration().review;
  const recordSpend = createSpendRecorder(shared.journal);
  const runner = new LocalRunner({
    ...shared,
    host,
    device,
    windowTokens,
    seesPictures: (model) => shared.configuration().seesPictures({ role: "worker", model }),
    reviewSettings,
    recordSpend,
    assignAgent: (ticket, specialist) =>
      assignAgent(shared.journal, ticket, specialist, shared.configuration().defaultAgent),
  });
  return { device, runner };
}
