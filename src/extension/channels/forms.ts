import * as vscode from "vscode";
import type * as z from "zod";
import manifest from "../../../media/slack-manifest.json";
import { EmailSettings, FeishuSettings } from "../../adapters/channels/settings";
import type { RemoteChannel } from "../../domain/messages/trigger";
import { describeZodError } from "../../lib/errors";
import { BaseUrl } from "../../lib/url";
import { SIGN_IN_SECRETS } from "../settings/configuration";
import { t } from "../ui/l10n";

export type ServiceChannel = Exclude<RemoteChannel, "schedule">;

/** The questions of one guided command. Any of them rejects with a `CancellationError` if the person leaves. */
export class InputForm {
  /** The values of the settings' fields that hold secrets. */
  readonly secrets: Record<string, string> = {};
  /** The person's own account, where its name is known. */
  ownAccount: string | undefined;

  constructor(
    readonly title: string,
    /** As the settings have the channel now. */
    readonly currentSettings: Partial<Record<string, unknown>>,
    /** Of the repository's git remote. */
    readonly webAddress?: string,
  ) {}

  async askText(prompt: string, value: unknown, schema?: z.ZodType, password = false): Promise<string> {
    const validateInput = (text: string): string | undefined => {
      const error = schema?.safeParse(text.trim()).error;
      return text.trim() ? error && describeZodError(error) : t("This cannot be empty.");
    };
    const box = { title: this.title, prompt, password, validateInput, ignoreFocusOut: true };
    return throwIfCancelled(
      await vscode.window.showInputBox({ ...box, value: typeof value === "string" ? value : "" }),
    ).trim();
  }

  async askSecret(field: string, prompt: string): Promise<void> {
    this.secrets[field] = await this.askText(
      `${prompt} ${t("It is kept in VS Code's secret storage.")}`,
      "",
      undefined,
      true,
    );
  }

  async pick<T extends vscode.QuickPickItem>(placeHolder: string, items: T[]): Promise<T> {
    return throwIfCancelled(
      await vscode.window.showQuickPick(items, { title: this.title, placeHolder, ignoreFocusOut: true }),
    );
  }

  async pickMany<T extends vscode.QuickPickItem>(placeHolder: string, items: T[]): Promise<T[]> {
    const options = { title: this.title, placeHolder, ignoreFocusOut: true, canPickMany: true } as const;
    return throwIfCancelled(await vscode.window.showQuickPick(items, options));
  }
}

function throwIfCancelled<T>(answer: T | undefined): T {
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}

/** Each returns the fields of the channel's settings that are no secrets. */
export const CHANNEL_FORMS: Record<ServiceChannel, (form: InputForm) => Promise<Record<string, unknown>>> = {
  async github(form) {
    const { origin, hostname, path } = await askForRepository(form);
    const [provider, url] =
      hostname === "github.com"
        ? (["github", undefined] as const)
        : ([
            "github-enterprise",
            hostname.endsWith(".ghe.com") ? `https://api.${hostname}` : `${origin}/api/v3`,
          ] as const);
    // VS Code's Enterprise sign-in is for the one server that its own setting names.
    const signsIn = !url || vscode.workspace.getConfiguration().get("github-enterprise.uri", "").startsWith(origin);
    const signIn = { label: t("Sign in with VS Code") };
    const token = { label: t("Use a token") };
    const fields = { repository: path.split("/").slice(0, 2).join("/"), url };
    if (signsIn && (await form.pick(t("How should Superagent sign in?"), [signIn, token])) === signIn) {
      await vscode.authentication.getSession(provider, ["repo"], { createIfNone: true });
      return { ...fields, token: `\${${SIGN_IN_SECRETS[provider]}}` };
    }
    await form.askSecret("token", t("A token that can write issues and pull requests, and read checks and actions."));
    return fields;
  },
  async gitlab(form) {
    const { origin, path } = await askForRepository(form);
    await form.askSecret("token", t("A personal access token with the api scope."));
    return { project: path.split("/-/")[0], url: origin };
  },
  async feishu(form) {
    const sites = [
      { label: t("Feishu"), description: "https://open.feishu.cn" },
      { label: "Lark", description: "https://open.larksuite.com" },
    ];
    const { url: known } = form.currentSettings;
    const own = typeof known === "string" && !sites.some(({ description }) => description === known);
    const url = own ? known : (await form.pick(t("Is your app on Feishu or on Lark?"), sites)).description;
    const appId = await form.askText(
      t("The App ID of a custom app with a bot, for this repository alone"),
      form.currentSettings.appId,
      FeishuSettings.shape.appId,
    );
    await form.askSecret("appSecret", t("The app's App Secret."));
    return { url, appId };
  },
  async slack(form) {
    const create = { label: t("Create the app in the browser"), detail: t("Slack opens with the manifest filled in.") };
    if (
      (await form.pick(t("Each repository needs a Slack app of its own."), [
        create,
        { label: t("I have the app") },
      ])) === create
    ) {
      const query = `new_app=1&manifest_json=${JSON.stringify(manifest)}`;
      await vscode.env.openExternal(
        vscode.Uri.from({ scheme: "https", authority: "api.slack.com", path: "/apps", query }),
      );
    }
    await form.askSecret("appToken", t("An app-level token (xapp-…) with connections:write, from Basic Information."));
    await form.askSecret("botToken", t("The bot token (xoxb-…), from Install App."));
    return {};
  },
  async email(form) {
    const { currentSettings: before } = form;
    const { shape } = EmailSettings;
    const address = await form.askText(t("The address that people send requests to"), before.address, shape.address);
    const domain = address.split("@")[1];
    const imap = await form.askText(
      t("The mailbox's IMAP server"),
      before.imap ?? `imaps://imap.${domain}`,
      shape.imap,
    );
    const smtp = await form.askText(
      t("The mailbox's SMTP server"),
      before.smtp ?? `smtps://smtp.${domain}`,
      shape.smtp,
    );
    await form.askSecret("password", t("The mailbox's password, or an app password."));
    const authenticatedBy = await form.askText(
      t(
        "The server that checks senders for this mailbox: the first word of the topmost Authentication-Results header in a mail that it has received",
      ),
      before.authenticatedBy ?? (imap.includes("gmail.com") ? "mx.google.com" : ""),
    );
    form.ownAccount = `email:${await form.askText(t("Your own address, from which you will send requests"), "", shape.address)}`;
    return { address, imap, smtp, authenticatedBy };
  },
};

async function askForRepository(form: InputForm): Promise<{ origin: string; hostname: string; path: string }> {
  const address = await form.askText(t("The repository's address on the web"), form.webAddress, BaseUrl);
  const { origin, hostname, pathname } = new URL(address);
  return { origin, hostname, path: pathname.replace(/^\/|(\.git)?\/?$/g, "") };
}
