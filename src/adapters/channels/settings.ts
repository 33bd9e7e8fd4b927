import { Cron } from "croner";
import * as z from "zod";
import { BaseUrl } from "../../lib/base-url";

export const DEFAULT_MAX_FEEDBACK_ROUNDS = 5;

const nonEmptyText = z.string().trim().min(1);
/** A secret may be written as `${NAME}`, which stands for a stored secret or an environment variable. */
const secret = (name: string): z.ZodDefault<z.ZodString> => nonEmptyText.default(`\${${name}}`);
const urlWithDefault = (url: string): z.ZodDefault<typeof BaseUrl> => BaseUrl.default(url);
const qualifiedName = z
  .string()
  .regex(/^(github|gitlab|feishu|slack|email):\S+$/, "expected a channel, a colon and a name, such as github:octocat");

const forgeFields = {
  mention: nonEmptyText.default("@superagent"),
  label: nonEmptyText.default("superagent"),
  allowWriters: z.boolean().default(false),
};

export const GitHubSettings = z.strictObject({
  repository: z.string().regex(/^[\w.-]+\/[\w.-]+$/, "expected owner/name"),
  url: urlWithDefault("https://api.github.com"),
  token: secret("GITHUB_TOKEN"),
  ...forgeFields,
});
export type GitHubSettings = z.infer<typeof GitHubSettings>;

export const GitLabSettings = z.strictObject({
  project: z.string().regex(/^[\w.-]+(\/[\w.-]+)+$/, "expected group/name"),
  url: urlWithDefault("https://gitlab.com"),
  token: secret("GITLAB_TOKEN"),
  ...forgeFields,
});
export type GitLabSettings = z.infer<typeof GitLabSettings>;

export const FeishuSettings = z.strictObject({
  appId: z.string().regex(/^cli_[0-9a-f]{16}$/, "expected cli_ and 16 hexadecimal digits"),
  appSecret: secret("FEISHU_APP_SECRET"),
  url: urlWithDefault("https://open.feishu.cn"),
  groups: z.array(z.string().regex(/^oc_\w+$/, "expected a group's id, which starts with oc_")).default([]),
});
export type FeishuSettings = z.infer<typeof FeishuSettings>;

export const SlackSettings = z.strictObject({
  appToken: secret("SLACK_APP_TOKEN"),
  botToken: secret("SLACK_BOT_TOKEN"),
  url: urlWithDefault("https://slack.com/api/"),
  channels: z.array(z.string().regex(/^[CG][A-Z\d]+$/, "expected a channel's id, such as C0123456789")).default([]),
});
export type SlackSettings = z.infer<typeof SlackSettings>;

function mailServer(scheme: string): z.ZodString {
  const message = `expected ${scheme}s://host, or ${scheme}://host for STARTTLS, with an optional port`;
  return z.string().regex(new RegExp(`^${scheme}s?://[\\w.-]+(:\\d{1,5})?$`), message);
}

export const EmailSettings = z.strictObject({
  address: z.string().regex(/^[^\s@<>]+@[\w.-]+$/, "expected an email address"),
  user: nonEmptyText.optional(),
  password: secret("EMAIL_PASSWORD"),
  imap: mailServer("imap"),
  smtp: mailServer("smtp"),
  folder: nonEmptyText.default("INBOX"),
  /** The name that the receiving server puts first in its Authentication-Results header. */
  authenticatedBy: nonEmptyText,
});
export type EmailSettings = z.infer<typeof EmailSettings>;

export const CronLine = z
  .string()
  .refine(isCronLine, "expected five fields that name some future time, such as 0 9 * * 1");

export const ChannelSettings = z.strictObject({
  github: GitHubSettings.optional(),
  gitlab: GitLabSettings.optional(),
  feishu: FeishuSettings.optional(),
  slack: SlackSettings.optional(),
  email: EmailSettings.optional(),
  schedule: z.array(z.strictObject({ cron: CronLine, request: nonEmptyText })).optional(),
  /** The accounts of each person who may ask for work, by the person's name. */
  people: z.record(nonEmptyText, z.array(qualifiedName)).default({}),
  bots: z.array(qualifiedName).default([]),
  /** The places in which a reported bug is investigated without being asked. */
  investigate: z.array(qualifiedName).default([]),
  remote: z
    .string()
    .regex(/^\w[\w./-]*$/, "expected the name of a git remote")
    .default("origin"),
  pollSeconds: z.number().min(0.1).max(3600).default(30),
  /** How often feedback on a pull request may wake a ticket before a person must let it continue. */
  maxRounds: z.int().min(0).max(100).default(DEFAULT_MAX_FEEDBACK_ROUNDS),
});
export type ChannelSettings = z.infer<typeof ChannelSettings>;

export function listChannelSecrets({ github, gitlab, feishu, slack, email }: ChannelSettings): string[] {
  const secrets = [github?.token, gitlab?.token, feishu?.appSecret, slack?.appToken, slack?.botToken, email?.password];
  return secrets.filter((value) => value !== undefined);
}

function isCronLine(line: string): boolean {
  try {
    return /^(@\w+|\S+(\s+\S+){4})$/.test(line.trim()) && new Cron(line).nextRun() !== null;
  } catch {
    return false;
  }
}
