import { GitRemote } from "../adapters/device/remote";
import type { Client } from "../api/table";
import type { Health, Identity } from "../domain/channel";
import { RemoteChannel } from "../domain/trigger";
import { channelsOf, keyOf, tryChannel } from "../host/channels";
import type { Configuration } from "../host/configuration";
import type { Site } from "../host/site";
import type { Shown } from "./lists";
import { ticketJson } from "./shapes";

const REMOTE_TIMEOUT_MS = 60_000;

export function describeHealth({ channel, state, detail }: Health): string {
  return `${channel} is ${state}${detail && `: ${detail}`}`;
}

export async function channels(client: Client): Promise<Shown> {
  const { channels: all, host } = await client.call("status", {});
  const none =
    host === null
      ? "Channels are open only while VS Code or `superagent serve` hosts the repository."
      : "There are none.";
  return { json: all, text: all.map(describeHealth).join("\n") || none };
}

export async function pullRequest(client: Client, name: string): Promise<Shown> {
  const ticket = await client.call("publish", { ticket: name });
  return { json: ticketJson(ticket), text: ticket.publishing?.pull?.url ?? "" };
}

/** For `doctor`: what the host says of its channels, and a test call for any other that the settings have. */
export function channelTests(
  site: Site,
  configuration: Configuration,
  hosted: Health[],
): [string, () => Promise<string>][] {
  const settings = channelsOf(site, () => configuration).settings();
  const tests = RemoteChannel.options.flatMap((name): [string, () => Promise<string>][] => {
    const health = hosted.find(({ channel }) => channel === name);
    if (health)
      return [
        [
          name,
          () =>
            health.state === "down"
              ? Promise.reject(new Error(health.detail))
              : Promise.resolve(health.detail || health.state),
        ],
      ];
    if (!settings?.[name]) return [];
    return [
      [name, async () => accountOf(await tryChannel(site, name, settings, configuration.channels?.secrets ?? {}))],
    ];
  });
  const stray = strayChannels(site, configuration);
  if (stray) return [...tests, ["channels", () => Promise.reject(new Error(stray))]];
  if (!settings?.github && !settings?.gitlab) return tests;
  const remote = new GitRemote(site.checkout, settings.remote, AbortSignal.timeout(REMOTE_TIMEOUT_MS));
  return [
    ...tests,
    ["remote", async () => `${settings.remote} can be read; work starts from ${(await remote.start()).branch}`],
  ];
}

/** What to say if the settings have channels, and none of them are this repository's. */
export function strayChannels(site: Site, { channels }: Configuration): string | undefined {
  const settings = channels?.settings ?? {};
  const keys = Object.keys(settings);
  if (keys.length === 0 || keyOf(site, settings) !== undefined) return undefined;
  return `The settings have channels for ${keys.join(", ")}, and none for ${site.checkout.root}.`;
}

function accountOf({ account, places, offered }: Identity): string {
  const closed = offered && places.find((place) => !offered.some(({ id }) => place.endsWith(`:${id}`)));
  if (closed) throw new Error(`The app is not in ${closed}. Add it there, or correct the id.`);
  return account;
}
