import type { RemoteChannel } from "../../domain/messages/trigger";
import type { Channel } from "../../ports/channel";
import type { ChannelDeps } from "./connection";
import { EmailChannel } from "./email/channel";
import { FeishuChannel } from "./feishu/channel";
import { GitHubChannel } from "./github/channel";
import { GitLabChannel } from "./gitlab/channel";
import { createScheduleChannel } from "./schedule";
import type { ChannelSettings } from "./settings";
import { SlackChannel } from "./slack/channel";

/** The entry point of the channels' bundle. The secrets in `settings` must already be filled in. */
export function createChannel(name: RemoteChannel, settings: ChannelSettings, deps: ChannelDeps): Channel {
  const { github, gitlab, feishu, slack, email, schedule = [] } = settings;
  if (name === "github" && github) return new GitHubChannel(github, deps);
  if (name === "gitlab" && gitlab) return new GitLabChannel(gitlab, deps);
  if (name === "feishu" && feishu) return new FeishuChannel(feishu, deps);
  if (name === "slack" && slack) return new SlackChannel(slack, deps);
  if (name === "email" && email) return new EmailChannel(email, deps);
  if (name === "schedule") return createScheduleChannel(schedule, deps.clock);
  throw new Error(`The settings have no ${name} channel.`);
}
