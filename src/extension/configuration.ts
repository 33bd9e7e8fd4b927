import * as vscode from "vscode";
import { Listeners } from "../domain/listeners";
import { messageOf } from "../domain/refusal";
import { type Configuration, configure, endpointModel, unavailableModel } from "../host/configuration";
import { HUB_TOKEN, hubTokenName, type Secrets, secretNames } from "../host/secrets";
import { resolveSettings, SETTING_KEYS, Settings, variable } from "../host/settings";
import { editorModel } from "./editor-model";
import { repositorySettings } from "./repository-settings";

/** A key is filed under its endpoint, so that changing the address never sends it somewhere else. */
export function secretName(baseUrl: string): string {
  return `apiKey ${new URL(baseUrl).origin}`;
}

/** Where a secret that the settings name as `${NAME}` is filed. */
export function namedSecret(name: string): string {
  return `secret ${name}`;
}

/** The secrets that stand for VS Code's own sign-ins, by their provider. */
export const SIGN_INS = { github: "VSCODE_GITHUB", "github-enterprise": "VSCODE_GITHUB_ENTERPRISE" };

export async function readSecret(secrets: vscode.SecretStorage, name: string): Promise<string | undefined> {
  const provider = Object.entries(SIGN_INS).find(([, secret]) => secret === name)?.[0];
  if (!provider) return (await secrets.get(namedSecret(name))) ?? variable(process.env, name);
  // A provider that is missing is the channel's problem, and must not hold up other work.
  return vscode.authentication.getSession(provider, ["repo"], { silent: true }).then(
    (session) => session?.accessToken,
    () => undefined,
  );
}

export function editorSettings(folder?: vscode.Uri): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration(undefined, folder);
  return Object.fromEntries(SETTING_KEYS.map((key) => [key, settings.get(key)]));
}

/** The configuration as the settings, the stored key and the environment have it now. */
export class EditorConfiguration implements vscode.Disposable {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  private readonly subscriptions: vscode.Disposable;
  private reading: Promise<void> = Promise.resolve();

  private constructor(
    readonly secrets: vscode.SecretStorage,
    /** By the address of each workspace folder, and under "" for the window. */
    private all: Map<string, Configuration>,
  ) {
    this.subscriptions = vscode.Disposable.from(
      secrets.onDidChange(() => this.reload()),
      vscode.authentication.onDidChangeSessions(({ provider }) => provider.id in SIGN_INS && this.reload()),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("superagent") && this.reload()),
    );
  }

  static async load(secrets: vscode.SecretStorage): Promise<EditorConfiguration> {
    return new EditorConfiguration(secrets, await readAll(secrets));
  }

  get current(): Configuration {
    return this.of(undefined);
  }

  of(folder: vscode.Uri | undefined): Configuration {
    return this.all.get(folder?.toString() ?? "") ?? this.current;
  }

  /** Saves several settings as one change, so that no call goes out with half of them. */
  save(write: () => Promise<void>): Promise<void> {
    const saved = this.reading.then(write);
    this.reading = saved.catch(() => undefined);
    return saved.finally(() => this.reload());
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  reload(): Promise<void> {
    this.reading = this.reading.then(async () => {
      this.all = await readAll(this.secrets);
      this.changes.tell();
    });
    return this.reading;
  }
}

async function readAll(secrets: vscode.SecretStorage): Promise<Map<string, Configuration>> {
  const folders = [undefined, ...(vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri)];
  return new Map(
    await Promise.all(folders.map(async (uri) => [uri?.toString() ?? "", await read(secrets, uri)] as const)),
  );
}

async function read(secrets: vscode.SecretStorage, folder: vscode.Uri | undefined): Promise<Configuration> {
  const values: Secrets = { [HUB_TOKEN]: variable(process.env, HUB_TOKEN) };
  // A slip in another setting must not send a hub's requests to this machine's store.
  let fallback = Settings.parse({});
  try {
    fallback = resolveSettings({ "superagent.hubs": editorSettings(folder)["superagent.hubs"] }, process.env);
    for (const name of Object.values(fallback["superagent.hubs"]).map(hubTokenName))
      values[name] = await secrets.get(name);
    const settings = resolveSettings((await repositorySettings(folder, editorSettings(folder))).values, process.env);
    const apiKey =
      (await secrets.get(secretName(settings["superagent.model.baseUrl"]))) ??
      variable(process.env, "SUPERAGENT_API_KEY");
    values.SUPERAGENT_API_KEY = apiKey;
    for (const name of secretNames(settings)) values[name] = await readSecret(secrets, name);
    const model =
      settings["superagent.model.provider"] === "vscode" ? editorModel(settings) : endpointModel(settings, apiKey);
    return configure(settings, model, values);
  } catch (error) {
    return configure(fallback, unavailableModel(messageOf(error)), values);
  }
}
