import * as vscode from "vscode";
import { buildConfiguration, type Configuration } from "../../config/configuration";
import { HUB_TOKEN_VARIABLE, readVariable } from "../../config/environment";
import { createEndpointModel, createUnavailableModel } from "../../config/model";
import { allSecretNames, hubTokenSecretName, type SecretValues } from "../../config/secrets";
import { resolveSettings, SETTING_KEYS, Settings } from "../../config/settings";
import { getErrorMessage } from "../../lib/errors";
import { Listeners } from "../../lib/listeners";
import { createEditorModel } from "../model/editor-model";
import { readFolderSettings } from "./folder-settings";

/** A key is filed under its endpoint, so that changing the address never sends it somewhere else. */
export function apiKeyStorageKey(baseUrl: string): string {
  return `apiKey ${new URL(baseUrl).origin}`;
}

/** Where a secret that the settings name as `${NAME}` is filed. */
export function secretStorageKey(name: string): string {
  return `secret ${name}`;
}

/** The secrets that stand for VS Code's own sign-ins, by their provider. */
export const SIGN_IN_SECRETS = { github: "VSCODE_GITHUB", "github-enterprise": "VSCODE_GITHUB_ENTERPRISE" };

export async function readEditorSecret(secrets: vscode.SecretStorage, name: string): Promise<string | undefined> {
  const provider = Object.entries(SIGN_IN_SECRETS).find(([, secret]) => secret === name)?.[0];
  if (!provider) return (await secrets.get(secretStorageKey(name))) ?? readVariable(process.env, name);
  // A provider that is missing is the channel's problem, and must not hold up other work.
  return vscode.authentication.getSession(provider, ["repo"], { silent: true }).then(
    (session) => session?.accessToken,
    () => undefined,
  );
}

export function readEditorSettings(folder?: vscode.Uri): Record<string, unknown> {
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
      vscode.authentication.onDidChangeSessions(({ provider }) => provider.id in SIGN_IN_SECRETS && this.reload()),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("superagent") && this.reload()),
    );
  }

  static async load(secrets: vscode.SecretStorage): Promise<EditorConfiguration> {
    return new EditorConfiguration(secrets, await readAllConfigurations(secrets));
  }

  get current(): Configuration {
    return this.forFolder(undefined);
  }

  forFolder(folder: vscode.Uri | undefined): Configuration {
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
      this.all = await readAllConfigurations(this.secrets);
      this.changes.emit();
    });
    return this.reading;
  }
}

async function readAllConfigurations(secrets: vscode.SecretStorage): Promise<Map<string, Configuration>> {
  const folders = [undefined, ...(vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri)];
  return new Map(
    await Promise.all(
      folders.map(async (uri) => [uri?.toString() ?? "", await readConfiguration(secrets, uri)] as const),
    ),
  );
}

async function readConfiguration(
  secrets: vscode.SecretStorage,
  folder: vscode.Uri | undefined,
): Promise<Configuration> {
  const values: SecretValues = { [HUB_TOKEN_VARIABLE]: readVariable(process.env, HUB_TOKEN_VARIABLE) };
  // A slip in another setting must not send a hub's requests to this machine's store.
  let fallback = Settings.parse({});
  try {
    fallback = resolveSettings({ "superagent.hubs": readEditorSettings(folder)["superagent.hubs"] }, process.env);
    for (const name of Object.values(fallback["superagent.hubs"]).map(hubTokenSecretName))
      values[name] = await secrets.get(name);
    const settings = resolveSettings(
      (await readFolderSettings(folder, readEditorSettings(folder))).values,
      process.env,
    );
    const apiKey =
      (await secrets.get(apiKeyStorageKey(settings["superagent.model.baseUrl"]))) ??
      readVariable(process.env, "SUPERAGENT_API_KEY");
    values.SUPERAGENT_API_KEY = apiKey;
    for (const name of allSecretNames(settings)) values[name] = await readEditorSecret(secrets, name);
    const model =
      settings["superagent.model.provider"] === "vscode"
        ? createEditorModel(settings)
        : createEndpointModel(settings, apiKey);
    return buildConfiguration(settings, model, values);
  } catch (error) {
    return buildConfiguration(fallback, createUnavailableModel(getErrorMessage(error)), values);
  }
}
