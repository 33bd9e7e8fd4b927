import * as vscode from "vscode";
import type * as z from "zod";
import manifest from "../../media/slack-manifest.json";
import { EmailSettings, FeishuSettings } from "../adapters/channels/settings";
import { BaseUrl } from "../domain/host";
import { describeIssues } from "../domain/refusal";
import type { RemoteChannel } from "../domain/trigger";
import { SIGN_INS } from "./configuration";
import { t } from "./words";

export type Service = Exclude<RemoteChannel, "schedule">;

/** The questions of one guided command. Any of them rejects with a `CancellationError` if the person leaves. */
export class Form {
  /** The values of the settings' fields that hold secrets. */
  readonly secrets: Record<string, string> = {};
  /** The person's own account, where its name is known. */
  self: string | undefined;

  constructor(
    readonly title: string,
    /** As the settings have the channel now. */
    readonly before: Partial<Record<string, unknown>>,
    /** Of the repository's git remote. */
    readonly webAddress?: string,
  ) {}

  async text(prompt: string, value: unknown, schema?: z.ZodType, password = false): Promise<string> {
    const validateInput = (text: string): string | undefined => {
      const error = schema?.safeParse(text.trim()).error;
      return text.trim() ? error && describeIssues(error) : t("This cannot be empty.");
    };
    const box = { title: this.title, prompt, password, validateInput, ignoreFocusOut: true };
    return answered(await vscode.window.showInputBox({ ...box, value: typeof value === "string" ? value : "" })).trim();
  }

  async secret(field: string, prompt: string): Promise<void> {
    this.secrets[field] = await this.text(
      `${prompt} ${t("It is kept in VS Code's secret storage.")}`,
      "",
      undefined,
      true,
    );
  }

  async pick<T extends vscode.QuickPickItem>(placeHolder: string, items: T[]): Promise<T> {
    return answered(await vscode.window.showQuickPick(items, { title: this.title, placeHolder, ignoreFocusOut: true }));
  }

  async pickMany<T extends vscode.QuickPickItem>(placeHolder: string, items: T[]): Promise<T[]> {
    const options = { title: this.title, placeHolder, ignoreFocusOut: true, canPickMany: true } as const;
    return answered(await vscode.window.showQuickPick(items, options));
  }
}

function answered<T>(answer: T | undefined): T {
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}

/** Each returns the fields of the channel's settings that are no secrets. */
export const FORMS: Record<Service, (form: Form) => Promise<Record<string, unknown>>> = {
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
      return { ...fields, token: `\${${SIGN_INS[provider]}}` };
    }
    await form.secret("token", t("A token that can write issues and pull requests, and read checks and actions."));
    return fields;
  },
  async gitlab(form) {
    const { origin, path } = await askForRepository(form);
    await form.secret("token", t("A personal access token with the api scope."));
    return { project: path.split("/-/")[0], url: origin };
  },
  async feishu(form) {
    const sites = [
      { label: t("Feishu"), description: "https://open.feishu.cn" },
      { label: "Lark", description: "https://open.larksuite.com" },
    ];
    const { url: known } = form.before;
    const own = typeof known === "string" && !sites.some(({ description }) => description === known);
    const url = own ? known : (await form.pick(t("Where is your app?"), sites)).description;
    const appId = await form.text(
      t("The App ID of a custom app with a bot, for this repository alone"),
      form.before.appId,
      FeishuSettings.shape.appId,
    );
    await form.secret("appSecret", t("Its App Secret."));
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
    await form.secret("appToken", t("An app-level token (xapp-…) with connections:write, from Basic Information."));
    await form.secret("botToken", t("The bot token (xoxb-…), from Install App."));
    return {};
  },
  async email(form) {
    const { before } = form;
    const { shape } = EmailSettings;
    const address = await form.text(t("The address that people send requests to"), before.address, shape.address);
    const domain = address.split("@")[1];
    const imap = await form.text(t("Its IMAP server"), before.imap ?? `imaps://imap.${domain}`, shape.imap);
    const smtp = await form.text(t("Its SMTP server"), before.smtp ?? `smtps://smtp.${domain}`, shape.smtp);
    await form.secret("password", t("Its password, or an app password."));
    const authenticatedBy = await form.text(
      t("The first word of the topmost Authentication-Results header in mail that it receives"),
      before.authenticatedBy ?? (imap.includes("gmail.com") ? "mx.google.com" : ""),
    );
    form.self = `email:${await form.text(t("Your own address, from which you will send requests"), "", shape.address)}`;
    return { address, imap, smtp, authenticatedBy };
  },
};

async function askForRepository(form: Form): Promise<{ origin: string; hostname: string; path: string }> {
  const address = await form.text(t("The repository's address on the web"), form.webAddress, BaseUrl);
  const { origin, hostname, pathname } = new URL(address);
  return { origin, hostname, path: pathname.replace(/^\/|(\.git)?\/?$/g, "") };
}
