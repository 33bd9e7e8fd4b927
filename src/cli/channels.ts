import { GitRemote } from "../adapters/device/remote";
import type { Client } from "../api/table";
import type { Health } from "../domain/channel";
import { RemoteChannel } from "../domain/trigger";
import { channelsOf, tryChannel } from "../host/channels";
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
              : Promise.resolve(describeHealth(health)),
        ],
      ];
    if (!settings?.[name]) return [];
    return [
      [name, async () => (await tryChannel(site, name, settings, configuration.channels?.secrets ?? {})).account],
    ];
  });
  if (!settings?.github && !settings?.gitlab) return tests;
  const remote = new GitRemote(site.checkout, settings.remote, AbortSignal.timeout(REMOTE_TIMEOUT_MS));
  return [
    ...tests,
    ["remote", async () => `${settings.remote} can be read; work starts from ${(await remote.start()).branch}`],
  ];
}
