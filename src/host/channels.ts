import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join } from "node:path";
import type * as Bundle from "../adapters/channels/open";
import { ChannelSettings } from "../adapters/channels/settings";
import { systemClock } from "../adapters/clock";
import { webAddress } from "../adapters/device/remote";
import { makeFolder } from "../adapters/disk/durable";
import { tryLock } from "../adapters/disk/lock";
import type { LineParts, Wanted } from "../core/channels/line";
import type { Channel, Identity } from "../domain/channel";
import { messageOf, Refusal } from "../domain/refusal";
import { mask } from "../domain/secrets";
import { RemoteChannel } from "../domain/trigger";
import type { Configuration } from "./configuration";
import { fill, type Secrets } from "./secrets";
import { expandHome, type Site } from "./site";

/** One repository's channels, as the settings have them at each moment. */
export interface Channels {
  /** Undefined if this process opens none. */
  settings(): ChannelSettings | undefined;
  wanted(): Wanted[];
  lock: LineParts["lock"];
  /** The owner and name in the git remote's address. */
  remotePath(): Promise<string | undefined>;
}

export function channelsOf(site: Site, configuration: () => Configuration): Channels {
  const settings = (): ChannelSettings | undefined => {
    const all = configuration().channels?.settings;
    return all && (all[keyOf(site, all) ?? ""] ?? ChannelSettings.parse({}));
  };
  return {
    settings,
    wanted(): Wanted[] {
      const [own, secrets = {}] = [settings(), configuration().channels?.secrets];
      const pollMs = (own?.pollSeconds ?? 0) * 1000;
      return RemoteChannel.options.flatMap((name) => {
        if (!own?.[name]) return [];
        const named = Object.entries(secrets).filter(([secret]) => JSON.stringify(own[name]).includes(secret));
        const version = JSON.stringify([own[name], named, pollMs]);
        return { name, version, pollMs, open: (signal: AbortSignal) => openChannel(site, name, own, secrets, signal) };
      });
    },
    async remotePath(): Promise<string | undefined> {
      const address = await webAddress(site.checkout, settings()?.remote ?? "origin");
      return address && new URL(address).pathname.slice(1);
    },
    async lock(name): ReturnType<LineParts["lock"]> {
      const folder = join(dirname(site.store), "locks");
      await makeFolder(folder);
      const lock = await tryLock(join(folder, createHash("sha256").update(name).digest("hex").slice(0, 32)));
      if (lock) return lock;
      throw new Refusal(
        `Another repository on this machine is connected to ${name}. Each repository needs one of its own.`,
      );
    },
  };
}

/** The key of `superagent.channels` that names this repository. */
export function keyOf({ checkout }: Site, all: Record<string, unknown>): string | undefined {
  return Object.keys(all).find((key) => {
    const path = expandHome(key);
    return (
      isAbsolute(path) && existsSync(path) && [checkout.repository, checkout.root].includes(realpathSync.native(path))
    );
  });
}

/** The services' SDKs are large, so they are a bundle of their own, which is loaded only now. */
function openChannel(
  { programs }: Site,
  name: RemoteChannel,
  settings: ChannelSettings,
  secrets: Secrets,
  signal: AbortSignal,
): Channel {
  const path = join(programs, "channels.js");
  const filled = name === "schedule" ? settings : { ...settings, [name]: fill(settings[name], secrets) };
  return (createRequire(path)(path) as typeof Bundle).open(name, filled, { clock: systemClock, signal });
}

/** A test call, on no connection that another process could be holding. */
export async function tryChannel(
  site: Site,
  name: RemoteChannel,
  settings: ChannelSettings,
  secrets: Secrets,
): Promise<Identity> {
  const over = new AbortController();
  try {
    return await openChannel(site, name, settings, secrets, over.signal).check();
  } catch (error) {
    throw new Refusal(
      mask(
        messageOf(error),
        Object.values(secrets).flatMap((value) => value ?? []),
      ),
    );
  } finally {
    over.abort();
  }
}
