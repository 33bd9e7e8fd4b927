import { Switchboard } from "../core/channels/switchboard";
import type { PullParts } from "../core/landing/parts";
import { runPulls } from "../core/landing/pulls";
import { deliver, type DeliveryParts } from "../core/replies/deliver";
import { admit } from "../core/router/admission";
import type { Blobs } from "../domain/attachment";
import type { Policy } from "../domain/channel";
import type { Holder } from "../domain/device";
import type { Alert } from "../domain/loop";
import { mask } from "../domain/secrets";
import { oneLine } from "../domain/text";
import type { Channels } from "./channels";
import type { Configuration } from "./configuration";

const NOBODY: Policy = { people: {}, bots: [], investigate: [] };

export interface OutsideParts extends DeliveryParts {
  attachments: Blobs;
  device: Holder;
  channels: Channels;
  configuration: () => Configuration;
  working: boolean;
  alert: Alert;
  changed: () => void;
}

/** Wires what reaches beyond this machine: the channels, and the pull requests. `run` lasts until the signal is aborted. */
export function connectOutside(
  parts: OutsideParts,
  signal: AbortSignal,
): { switchboard: Switchboard; pulls: PullParts; run: () => Promise<void> } {
  const { journal, clock, device, channels, working, alert, changed } = parts;
  const secrets = (): string[] => [...parts.secrets(), ...device.secrets()];
  const policy = (): Policy => channels.settings() ?? NOBODY;
  const seesPictures = (): boolean => parts.configuration().seesPictures({ role: "worker", messages: [], tools: [] });
  const switchboard = new Switchboard(
    {
      journal,
      clock,
      changed,
      lock: channels.lock,
      admit: (name, arrival) => admit({ ...parts, policy, seesPictures }, name, arrival),
      deliver: (name, channel, stopped) => deliver({ ...parts, secrets }, name, channel, stopped),
      describe: (text) => oneLine(mask(text, secrets()), 600),
    },
    () => (working ? channels.wanted() : []),
  );
  const pulls: PullParts = {
    journal,
    clock,
    secrets,
    readSecrets: () => device.readSecrets(),
    branches: device.branches,
    remote: ({ id }) => device.remote(channels.settings()?.remote ?? "origin", signal, id),
    remotePath: () => channels.remotePath(),
    forge: (name) => switchboard.forge(name),
  };
  const pollMs = (): number => (channels.settings()?.pollSeconds ?? 0) * 1000;
  return {
    switchboard,
    pulls,
    async run(): Promise<void> {
      if (working && channels.settings()) await runPulls(pulls, { pollMs, alert }, signal);
    },
  };
}
