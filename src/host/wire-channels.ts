import type { Configuration } from "../config/configuration";
import { ChannelSupervisor } from "../core/channels/supervisor";
import type { PullRequestDeps } from "../core/pull-requests/deps";
import { runPullRequestSync } from "../core/pull-requests/sync";
import { type ReplySenderDeps, sendReplies } from "../core/replies/send-replies";
import { receiveChannelMessage } from "../core/router/intake/channel-message";
import type { SenderPolicy } from "../domain/messages/channel";
import type { Alert } from "../lib/loops";
import { maskSecrets } from "../lib/redaction";
import { toOneLine } from "../lib/text";
import type { BlobStore } from "../ports/blob-store";
import type { WorktreeHost } from "../ports/worktree-host";
import type { ConfiguredChannels } from "./channels";

const ALLOW_NOBODY: SenderPolicy = { people: {}, bots: [], investigate: [] };

export interface ChannelWiringDeps extends ReplySenderDeps {
  attachments: BlobStore;
  device: WorktreeHost;
  channels: ConfiguredChannels;
  configuration: () => Configuration;
  runsWork: boolean;
  alert: Alert;
  changed: () => void;
}

/** Wires what reaches beyond this machine: the channels, and the pull requests. `run` lasts until the signal is aborted. */
export function wireChannels(
  parts: ChannelWiringDeps,
  signal: AbortSignal,
): { switchboard: ChannelSupervisor; pulls: PullRequestDeps; run: () => Promise<void> } {
  const { journal, clock, device, channels, runsWork: working, alert, changed } = parts;
  const secrets = (): string[] => [...parts.secrets(), ...device.getKnownSecrets()];
  const policy = (): SenderPolicy => channels.settings() ?? ALLOW_NOBODY;
  const seesPictures = (): boolean => parts.configuration().seesPictures({ role: "worker", messages: [], tools: [] });
  const switchboard = new ChannelSupervisor(
    {
      journal,
      clock,
      onHealthChange: changed,
      lock: channels.lock,
      receiveMessage: (name, arrival) => receiveChannelMessage({ ...parts, policy, seesPictures }, name, arrival),
      sendReplies: (name, channel, stopped) => sendReplies({ ...parts, secrets }, name, channel, stopped),
      describeProblem: (text) => toOneLine(maskSecrets(text, secrets()), 600),
    },
    () => (working ? channels.listEnabled() : []),
  );
  const pulls: PullRequestDeps = {
    journal,
    clock,
    secrets,
    readSecrets: () => device.readSecrets(),
    branches: device.branches,
    remote: ({ id }) => device.openRemote(channels.settings()?.remote ?? "origin", signal, id),
    remotePath: () => channels.remotePath(),
    forge: (name) => switchboard.forge(name),
  };
  const pollMs = (): number => (channels.settings()?.pollSeconds ?? 0) * 1000;
  return {
    switchboard,
    pulls,
    async run(): Promise<void> {
      if (working && channels.settings()) await runPullRequestSync(pulls, { pollMs, alert }, signal);
    },
  };
}
