import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type * as Bundle from "../adapters/channels/open";
import { ChannelSettings } from "../adapters/channels/settings";
import { systemClock } from "../adapters/clock";
import { makeFolderDurably } from "../adapters/disk/durable";
import { tryLockFile } from "../adapters/disk/lock";
import { readRemoteWebUrl } from "../adapters/git/remote";
import type { Configuration } from "../config/configuration";
import { findRepositoryKey, type RepositoryPaths } from "../config/repository-paths";
import { fillSecrets, type SecretValues } from "../config/secrets";
import type { ChannelConnectionDeps, ConfiguredChannel } from "../core/channels/connection";
import { RemoteChannel } from "../domain/messages/trigger";
import { getErrorMessage, UserError } from "../lib/errors";
import { maskSecrets } from "../lib/redaction";
import type { Channel, ChannelIdentity } from "../ports/channel";

/** One repository's channels, as the settings have them at each moment. */
export interface ConfiguredChannels {
  /** Undefined if this process opens none. */
  settings(): ChannelSettings | undefined;
  listEnabled(): ConfiguredChannel[];
  lock: ChannelConnectionDeps["lock"];
  /** The owner and name in the git remote's address. */
  remotePath(): Promise<string | undefined>;
}

export function createConfiguredChannels(
  site: RepositoryPaths,
  configuration: () => Configuration,
): ConfiguredChannels {
  const settings = (): ChannelSettings | undefined => {
    const all = configuration().channels?.settings;
    return all && (all[findRepositoryKey(site, all) ?? ""] ?? ChannelSettings.parse({}));
  };
  return {
    settings,
    listEnabled(): ConfiguredChannel[] {
      const [own, secrets = {}] = [settings(), configuration().channels?.secrets];
      const pollMs = (own?.pollSeconds ?? 0) * 1000;
      return RemoteChannel.options.flatMap((name) => {
        if (!own?.[name]) return [];
        const named = Object.entries(secrets).filter(([secret]) => JSON.stringify(own[name]).includes(secret));
        const version = JSON.stringify([own[name], named, pollMs]);
        return {
          name,
          version,
          pollMs,
          open: (signal: AbortSignal) => loadAndOpenChannel(site, name, own, secrets, signal),
        };
      });
    },
    async remotePath(): Promise<string | undefined> {
      const address = await readRemoteWebUrl(site.checkout, settings()?.remote ?? "origin");
      return address && new URL(address).pathname.slice(1);
    },
    async lock(name): ReturnType<ChannelConnectionDeps["lock"]> {
      const folder = join(dirname(site.store), "locks");
      await makeFolderDurably(folder);
      const lock = await tryLockFile(join(folder, createHash("sha256").update(name).digest("hex").slice(0, 32)));
      if (lock) return lock;
      throw new UserError(
        `Another repository on this machine is connected to ${name}. Each repository needs one of its own.`,
      );
    },
  };
}

/** The services' SDKs are large, so they are a bundle of their own, which is loaded only now. */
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

/** A test call, on no connection that another process could be holding. */
export async function testChannelConnection(
  site: RepositoryPaths,
  name: RemoteChannel,
  settings: ChannelSettings,
  secrets: SecretValues,
): Promise<ChannelIdentity> {
  const over = new AbortController();
  try {
    return await loadAndOpenChannel(site, name, settings, secrets, over.signal).testConnection();
  } catch (error) {
    throw new UserError(
      maskSecrets(
        getErrorMessage(error),
        Object.values(secrets).flatMap((value) => value ?? []),
      ),
    );
  } finally {
    over.abort();
  }
}
