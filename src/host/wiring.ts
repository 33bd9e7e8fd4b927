// Builds the dependencies of the features that need more than the shared services.
import { DEFAULT_MAX_FEEDBACK_ROUNDS } from "../adapters/channels/settings";
import type { ChannelConnectionDeps } from "../core/channels/connection";
import { ChannelSupervisor } from "../core/channels/supervisor";
import { recallForModel } from "../core/knowledge/recall";
import type { PullRequestDeps } from "../core/pull-requests/deps";
import { runPullRequestSync } from "../core/pull-requests/sync";
import { sendReplies } from "../core/replies/send-replies";
import { receiveChannelMessage } from "../core/router/intake/channel-message";
import { buildPastCase, currentRoutingContext, listOverruledTriggers } from "../core/router/replay/past-cases";
import { replayRoutingCase } from "../core/router/replay/replay-case";
import type { RouterDeps } from "../core/router/router";
import type { RouterTunerDeps } from "../core/watchdog/router-tuner";
import type { SenderPolicy } from "../domain/messages/channel";
import type { RoutingReplay } from "../domain/messages/routing-case";
import type { TeamConnections } from "../domain/team";
import { maskSecrets } from "../lib/redaction";
import { toOneLine } from "../lib/text";
import type { WorktreeHost } from "../ports/worktree-host";
import type { SharedServices } from "./services";

const ALLOW_NOBODY: SenderPolicy = { people: {}, bots: [], investigate: [] };

export function wireRouter(shared: SharedServices, device: WorktreeHost): RouterDeps {
  return {
    ...shared,
    specialists: async () => (await device.readSpecialists()).specialists,
    rules: () => ({
      passThrough: shared.configuration().passThrough,
      maxRounds: shared.channels.settings()?.maxRounds ?? DEFAULT_MAX_FEEDBACK_ROUNDS,
    }),
    dayBudget: () => shared.budgets().day,
  };
}

/** Wires the channels and the pull requests, which reach their forge through a channel. */
export function wireChannels(
  shared: SharedServices,
  device: WorktreeHost,
  signal: AbortSignal,
): { supervisor: ChannelSupervisor; pulls: PullRequestDeps; syncPullRequests: () => Promise<void> } {
  const { journal, clock, channels, configuration, runsWork, changes, alertFor } = shared;
  const secrets = (): string[] => [...shared.secrets(), ...device.getKnownSecrets()];
  const policy = (): SenderPolicy => channels.settings() ?? ALLOW_NOBODY;
  const seesPictures = (): Promise<boolean> => configuration().seesPictures({ role: "worker" });
  const connectionDeps: ChannelConnectionDeps = {
    journal,
    clock,
    onHealthChange: () => changes.emit({}),
    lock: channels.lock,
    receiveMessage: (name, message) => receiveChannelMessage({ ...shared, policy, seesPictures }, name, message),
    sendReplies: (name, channel, stopped) => sendReplies({ ...shared, secrets }, name, channel, stopped),
    describeProblem: (text) => toOneLine(maskSecrets(text, secrets()), 600),
  };
  const supervisor = new ChannelSupervisor(connectionDeps, () => (runsWork ? channels.listEnabled() : []));
  const pulls: PullRequestDeps = {
    journal,
    clock,
    secrets,
    readSecrets: () => device.readSecrets(),
    branches: device.branches,
    openRemote: ({ id }) => device.openRemote(channels.settings()?.remote ?? "origin", signal, id),
    remotePath: channels.remotePath,
    findForge: (name) => supervisor.getForge(name),
    pollMs: () => (channels.settings()?.pollSeconds ?? 0) * 1000,
  };
  const syncPullRequests = async (): Promise<void> => {
    if (channels.settings()) await runPullRequestSync(pulls, alertFor("pull requests"), signal);
  };
  return { supervisor, pulls, syncPullRequests };
}

const WATCHDOG_MAX_OUTAGE_MS = 60_000;

export function wireWatchdog(
  services: SharedServices & { device: WorktreeHost; team?: () => TeamConnections },
  supervisor: ChannelSupervisor,
): RouterTunerDeps {
  const { journal, clock, storage, device, configuration, modelStatuses, team } = services;
  const { view } = journal;
  return {
    ...services,
    model: {
      findSetupProblem: () => configuration().model.findSetupProblem(),
      // While other calls wait for their turn, one that went ahead of them would be refused.
      complete: (request, signal) =>
        modelStatuses.hasWaitingCalls()
          ? services.model.complete({ ...request, maxOutageMs: WATCHDOG_MAX_OUTAGE_MS }, signal)
          : configuration().model.complete(request, signal),
    },
    budgetUsd: () => configuration().watchdog.usd,
    appliesDraftsAutomatically: () => configuration().watchdog.appliesDrafts,
    isProviderDown: () => modelStatuses.listOutages().length > 0,
    isWaitingForProvider: (ticket) => modelStatuses.isTicketWaiting(ticket),
    isRouterDown: () => modelStatuses.listOutages().some(({ role }) => role === "router"),
    areWorkersDelayed: () => team?.().loops === 0,
    channelHealth: () => supervisor.health(),
    freeBytes: () => storage.freeBytes(),
    routingHistory: {
      overruledTriggers: (limit) => listOverruledTriggers(view, limit),
      buildPastCase: (trigger) => buildPastCase(view, trigger),
      async replay(routingCase, newAdvice, model, signal): Promise<RoutingReplay> {
        const context = currentRoutingContext(view, (await device.readSpecialists()).specialists);
        const withAdvice = { ...context, advice: [...context.advice, newAdvice] };
        return replayRoutingCase({ model, clock, recall: recallForModel }, routingCase, withAdvice, signal);
      },
    },
  };
}
