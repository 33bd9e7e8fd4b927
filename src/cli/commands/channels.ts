import { GitRemote } from "../../adapters/git/remote";
import type { ApiClient } from "../../api/methods";
import type { Configuration } from "../../config/configuration";
import { findRepositoryKey, type RepositoryPaths } from "../../config/repository-paths";
import type { ChannelHealth } from "../../domain/messages/channel";
import { RemoteChannel } from "../../domain/messages/trigger";
import { createConfiguredChannels, testChannelConnection } from "../../host/channels";
import type { ChannelIdentity } from "../../ports/channel";
import { ticketToJson } from "../json";
import type { CliOutput } from "./tickets";

const REMOTE_TIMEOUT_MS = 60_000;

export function formatChannelHealth({ channel, state, detail }: ChannelHealth): string {
  return `${channel} is ${state}${detail && `: ${detail}`}`;
}

export async function handleChannels(client: ApiClient): Promise<CliOutput> {
  const { channels: all, host } = await client.call("status", {});
  const none =
    host === null
      ? "Channels are open only while VS Code or `superagent serve` hosts the repository."
      : "There are none.";
  return { json: all, text: all.map(formatChannelHealth).join("\n") || none };
}

export async function handlePr(client: ApiClient, name: string): Promise<CliOutput> {
  const ticket = await client.call("publish", { ticket: name });
  return { json: ticketToJson(ticket), text: ticket.publishing?.pull?.url ?? "" };
}

/** For `doctor`: what the host says of its channels, and a test call for any other that the settings have. */
export function channelTests(
  site: RepositoryPaths,
  configuration: Configuration,
  hosted: ChannelHealth[],
): [string, () => Promise<string>][] {
  const settings = createConfiguredChannels(site, () => configuration).settings();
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
      [
        name,
        async () => accountOf(await testChannelConnection(site, name, settings, configuration.channels?.secrets ?? {})),
      ],
    ];
  });
  const stray = describeUnusedChannelSettings(site, configuration);
  if (stray) return [...tests, ["channels", () => Promise.reject(new Error(stray))]];
  if (!settings?.github && !settings?.gitlab) return tests;
  const remote = new GitRemote(site.checkout, settings.remote, AbortSignal.timeout(REMOTE_TIMEOUT_MS));
  return [
    ...tests,
    [
      "remote",
      async () => `${settings.remote} can be read; work starts from ${(await remote.fetchDefaultBranch()).branch}`,
    ],
  ];
}

/** What to say if the settings have channels, and none of them are this repository's. */
export function describeUnusedChannelSettings(site: RepositoryPaths, { channels }: Configuration): string | undefined {
  const settings = channels?.settings ?? {};
  const keys = Object.keys(settings);
  if (keys.length === 0 || findRepositoryKey(site, settings) !== undefined) return undefined;
  return `The settings have channels for ${keys.join(", ")}, and none for ${site.checkout.root}.`;
}

function accountOf({ account, places, offered }: ChannelIdentity): string {
  const closed = offered && places.find((place) => !offered.some(({ id }) => place.endsWith(`:${id}`)));
  if (closed) throw new Error(`The app is not in ${closed}. Add it there, or correct the id.`);
  return account;
}
