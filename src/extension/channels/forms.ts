import * as vscode from "vscode";
import manifest from "../../../media/slack-manifest.json";
import { EmailSettings, FeishuSettings } from "../../adapters/channels/settings";
import type { RemoteChannel } from "../../domain/messages/trigger";
import { BaseUrl } from "../../lib/base-url";
import { SIGN_IN_SECRETS } from "../settings/configuration";
import { InputForm } from "../ui/input-form";
import { t } from "../ui/l10n";

export type ServiceChannel = Exclude<RemoteChannel, "schedule">;

interface KnownChannelFacts {
  /** The channel's present settings, if it has been connected before. */
  current: Partial<Record<string, unknown>>;
  /** The web address of the repository's git remote. */
  webUrl?: string;
}

interface ChannelAnswers {
  fields: Record<string, unknown>;
  /** The fields whose values go to the secret storage instead of the settings. */
  secrets?: Record<string, string>;
  /** The person's own account on the channel, if the form asks for it. */
  ownAccount?: string;
}

type ChannelForm = (form: InputForm, known: KnownChannelFacts) => Promise<ChannelAnswers>;

export const CHANNEL_FORMS: Record<ServiceChannel, ChannelForm> = {
  async github(form, { webUrl }) {
    const { origin, hostname, path } = await askForRepository(form, webUrl);
    const provider = hostname === "github.com" ? "github" : "github-enterprise";
    const enterpriseUrl = hostname.endsWith(".ghe.com") ? `https://api.${hostname}` : `${origin}/api/v3`;
    const url = provider === "github" ? undefined : enterpriseUrl;
    const fields = { repository: path.split("/").slice(0, 2).join("/"), url };
    // VS Code's Enterprise sign-in works only for the server that its own setting names.
    const canSignIn = !url || vscode.workspace.getConfiguration().get("github-enterprise.uri", "").startsWith(origin);
    const [signIn, useToken] = [{ label: t("Sign in with VS Code") }, { label: t("Use a token") }];
    if (canSignIn && (await form.pick(t("How should Superagent sign in?"), [signIn, useToken])) === signIn) {
      await vscode.authentication.getSession(provider, ["repo"], { createIfNone: true });
      return { fields: { ...fields, token: `\${${SIGN_IN_SECRETS[provider]}}` } };
    }
    const prompt = t("A token that can write issues and pull requests, and read checks and actions.");
    return { fields, secrets: { token: await form.askSecret(prompt) } };
  },
  async gitlab(form, { webUrl }) {
    const { origin, path } = await askForRepository(form, webUrl);
    const token = await form.askSecret(t("A personal access token with the api scope."));
    return { fields: { project: path.split("/-/")[0], url: origin }, secrets: { token } };
  },
  async feishu(form, { current }) {
    const sites = [
      { label: t("Feishu"), description: "https://open.feishu.cn" },
      { label: "Lark", description: "https://open.larksuite.com" },
    ];
    const isCustom = typeof current.url === "string" && !sites.some(({ description }) => description === current.url);
    const url = isCustom ? current.url : (await form.pick(t("Is your app on Feishu or on Lark?"), sites)).description;
    const prompt = t("The App ID of a custom app with a bot, for this repository alone");
    const appId = await form.askText(prompt, current.appId, FeishuSettings.shape.appId);
    const appSecret = await form.askSecret(t("The app's App Secret."));
    return { fields: { url, appId }, secrets: { appSecret } };
  },
  async slack(form) {
    const create = { label: t("Create the app in the browser"), detail: t("Slack opens with the manifest filled in.") };
    const skip = { label: t("I have the app") };
    if ((await form.pick(t("Each repository needs a Slack app of its own."), [create, skip])) === create) {
      const query = `new_app=1&manifest_json=${JSON.stringify(manifest)}`;
      await vscode.env.openExternal(vscode.Uri.parse("https://api.slack.com/apps").with({ query }));
    }
    const appPrompt = t("An app-level token (xapp-…) with connections:write, from Basic Information.");
    const appToken = await form.askSecret(appPrompt);
    const botToken = await form.askSecret(t("The bot token (xoxb-…), from Install App."));
    return { fields: {}, secrets: { appToken, botToken } };
  },
  async email(form, { current }) {
    const { shape } = EmailSettings;
    const address = await form.askText(t("The address that people send requests to"), current.address, shape.address);
    const domain = address.split("@")[1];
    const usual = { imap: `imaps://imap.${domain}`, smtp: `smtps://smtp.${domain}` };
    const imap = await form.askText(t("The mailbox's IMAP server"), current.imap ?? usual.imap, shape.imap);
    const smtp = await form.askText(t("The mailbox's SMTP server"), current.smtp ?? usual.smtp, shape.smtp);
    const password = await form.askSecret(t("The mailbox's password, or an app password."));
    const authenticatedBy = await form.askText(
      t("The server that checks senders: the first word of the top Authentication-Results header in a received mail"),
      current.authenticatedBy ?? (imap.includes("gmail.com") ? "mx.google.com" : ""),
    );
    const ownAddress = await form.askText(t("Your own address, from which you will send requests"), "", shape.address);
    const fields = { address, imap, smtp, authenticatedBy };
    return { fields, secrets: { password }, ownAccount: `email:${ownAddress}` };
  },
};

/** The URL's `path` is the repository's name, such as `acme/shop`. */
async function askForRepository(form: InputForm, webUrl?: string): Promise<URL & { path: string }> {
  const url = new URL(await form.askText(t("The repository's address on the web"), webUrl, BaseUrl));
  return Object.assign(url, { path: url.pathname.replace(/^\/|(\.git)?\/?$/g, "") });
}
