import type { Channel } from "../../domain/channel";
import type { RemoteChannel } from "../../domain/trigger";
import { EmailChannel } from "./email/channel";
import { FeishuChannel } from "./feishu/channel";
import { GitHubChannel } from "./github/channel";
import { GitLabChannel } from "./gitlab/channel";
import type { Lifetime } from "./pace";
import { scheduleChannel } from "./schedule";
import type { ChannelSettings } from "./settings";
import { SlackChannel } from "./slack/channel";

/** The entry of the channels' bundle. The channel's secrets have been filled in. */
export function open(name: RemoteChannel, settings: ChannelSettings, lifetime: Lifetime): Channel {
  const { github, gitlab, feishu, slack, email, schedule = [] } = settings;
  if (name === "github" && github) return new GitHubChannel(github, lifetime);
  if (name === "gitlab" && gitlab) return new GitLabChannel(gitlab, lifetime);
  if (name === "feishu" && feishu) return new FeishuChannel(feishu, lifetime);
  if (name === "slack" && slack) return new SlackChannel(slack, lifetime);
  if (name === "email" && email) return new EmailChannel(email, lifetime);
  if (name === "schedule") return scheduleChannel(schedule, lifetime.clock);
  throw new Error(`The settings have no ${name} channel.`);
}
