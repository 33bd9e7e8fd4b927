import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type * as Bundle from "../adapters/channels/create-channel";
import { ChannelSettings } from "../adapters/channels/settings";
import { systemClock } from "../adapters/clock";
import { makeFolderDurably } from "../adapters/disk/durable";
import { tryLockFile } from "../adapters/disk/lock";
import { readRemoteWebUrl } from "../adapters/git/remote";
import type { Configuration } from "../config/configuration";
import { findRepositoryKey, type RepositoryPaths } from "../config/repository-paths";
import { fillSecrets, listSecretValues, type SecretValues } from "../config/secrets";
import type { ChannelConnectionDeps, ConfiguredChannel } from "../core/channels/connection";
import type { PullRequestDeps } from "../core/pull-requests/deps";
import { RemoteChannel } from "../domain/messages/trigger";
import { getErrorMessage, UserError } from "../lib/errors";
import { maskSecrets } from "../lib/redaction";
import type { Channel, ChannelIdentity } from "../ports/channel";

/** A repository's channels. Each call reads the settings again, so that a change applies at once. */
export interface ConfiguredChannels {
  /** Returns undefined in a process that opens no channel. */
  settings: () => ChannelSettings | undefined;
  listEnabled: () => ConfiguredChannel[];
  lock: ChannelConnectionDeps["lock"];
  remotePath: PullRequestDeps["remotePath"];
}

export function createConfiguredChannels(
  paths: RepositoryPaths,
  configuration: () => Configuration,
): ConfiguredChannels {
  const settings = (): ChannelSettings | undefined => {
    const byRepository = configuration().channels?.settings;
    return byRepository && (byRepository[findRepositoryKey(paths, byRepository) ?? ""] ?? ChannelSettings.parse({}));
  };
  return {
    settings,
    listEnabled(): ConfiguredChannel[] {
      const current = settings();
      const secrets = configuration().channels?.secrets ?? {};
      return RemoteChannel.options.flatMap((name) => {
        if (!current?.[name]) return [];
        const pollMs = current.pollSeconds * 1000;
        const usedSecrets = Object.entries(secrets).filter(([key]) => JSON.stringify(current[name]).includes(key));
        const open = (signal: AbortSignal): Channel => loadAndOpenChannel(paths, name, current, secrets, signal);
        return { name, version: JSON.stringify([current[name], usedSecrets, pollMs]), pollMs, open };
      });
    },
    async remotePath(): Promise<string | undefined> {
      const url = await readRemoteWebUrl(paths.checkout, settings()?.remote ?? "origin");
      return url && new URL(url).pathname.slice(1);
    },
    async lock(name): ReturnType<ChannelConnectionDeps["lock"]> {
      const folder = join(dirname(paths.store), "locks");
      await makeFolderDurably(folder);
      const lock = await tryLockFile(join(folder, createHash("sha256").update(name).digest("hex").slice(0, 32)));
      if (lock) return lock;
      throw new UserError(
        `Another repository on this machine is connected to ${name}. Each repository needs one of its own.`,
      );
    },
  };
}

/** The services' SDKs are large, so they are in a bundle of their own, which is loaded when a channel first opens. */
function loadAndOpenChannel(
  { programs }: RepositoryPaths,
  name: RemoteChannel,
  settings: ChannelSettings,
  secrets: SecretValues,
  signal: AbortSignal,
): Channel {
  const path = join(programs, "channels.js");
  const filled = name === "schedule" ? settings : { ...settings, [name]: fillSecrets(settings[name], secrets) };
  return (createRequire(path)(path) as typeof Bundle).createChannel(name, filled, { clock: systemClock, signal });
}

/** Makes one test call. No lasting connection is opened, since another process may be holding the only one allowed. */
export async function testChannelConnection(
  paths: RepositoryPaths,
  name: RemoteChannel,
  settings: ChannelSettings,
  secrets: SecretValues,
): Promise<ChannelIdentity> {
  const finished = new AbortController();
  try {
    return await loadAndOpenChannel(paths, name, settings, secrets, finished.signal).testConnection();
  } catch (error) {
    throw new UserError(maskSecrets(getErrorMessage(error), listSecretValues(secrets)));
  } finally {
    finished.abort();
  }
}
