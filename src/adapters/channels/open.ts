import type { RemoteChannel } from "../../domain/messages/trigger";
import type { Channel } from "../../ports/channel";
import { EmailChannel } from "./email/channel";
import { FeishuChannel } from "./feishu/channel";
import { GitHubChannel } from "./github/channel";
import { GitLabChannel } from "./gitlab/channel";
import type { ChannelDeps } from "./rate-limiter";
import { createScheduleChannel } from "./schedule";
import type { ChannelSettings } from "./settings";
import { SlackChannel } from "./slack/channel";

/** The entry of the channels' bundle. The channel's secrets have been filled in. */
export function createChannel(name: RemoteChannel, settings: ChannelSettings, lifetime: ChannelDeps): Channel {
  const { github, gitlab, feishu, slack, email, schedule = [] } = settings;
  if (name === "github" && github) return new GitHubChannel(github, lifetime);
  if (name === "gitlab" && gitlab) return new GitLabChannel(gitlab, lifetime);
  if (name === "feishu" && feishu) return new FeishuChannel(feishu, lifetime);
  if (name === "slack" && slack) return new SlackChannel(slack, lifetime);
  if (name === "email" && email) return new EmailChannel(email, lifetime);
  if (name === "schedule") return createScheduleChannel(schedule, lifetime.clock);
  throw new Error(`The settings have no ${name} channel.`);
}
