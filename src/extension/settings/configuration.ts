import * as vscode from "vscode";
import { buildConfiguration, type Configuration } from "../../config/configuration";
import { type ConfigurationSource, configureFromSource } from "../../config/configuration-source";
import { HUB_TOKEN_VARIABLE, readVariable } from "../../config/environment";
import { createUnavailableModel } from "../../config/model";
import { type ApiKeys, readEnvironmentKeys } from "../../config/model-endpoints";
import { allSecretNames, hubTokenSecretName, type SecretValues } from "../../config/secrets";
import { resolveSettings, SETTING_KEYS, Settings } from "../../config/settings";
import { getErrorMessage } from "../../lib/errors";
import { Listeners } from "../../lib/listeners";
import { createEditorModel } from "../model/editor-model";
import { readFolderSettings } from "./folder-settings";

/** An API key is stored under its endpoint's origin, so that changing the address never sends the key elsewhere. */
export function apiKeyStorageKey(baseUrl: string): string {
  return `apiKey ${new URL(baseUrl).origin}`;
}

/** The storage key of a secret that the settings refer to as `${NAME}`. */
export function secretStorageKey(name: string): string {
  return `secret ${name}`;
}

/** The names of the secrets that stand for VS Code's own sign-ins, by authentication provider. */
export const SIGN_IN_SECRETS = { github: "VSCODE_GITHUB", "github-enterprise": "VSCODE_GITHUB_ENTERPRISE" };

export async function readEditorSecret(secrets: vscode.SecretStorage, name: string): Promise<string | undefined> {
  const provider = Object.entries(SIGN_IN_SECRETS).find(([, secret]) => secret === name)?.[0];
  if (!provider) return (await secrets.get(secretStorageKey(name))) ?? readVariable(process.env, name);
  // A missing provider must fail only the channel that needs it, and not the whole configuration.
  const lookup = Promise.resolve(vscode.authentication.getSession(provider, ["repo"], { silent: true }));
  return (await lookup.catch(() => undefined))?.accessToken;
}

export function readEditorSettings(folder?: vscode.Uri): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration(undefined, folder);
  return Object.fromEntries(SETTING_KEYS.map((key) => [key, settings.get(key)]));
}

/** Saves to the user's settings, which apply in every window. */
export async function saveSetting(key: string, value: unknown): Promise<void> {
  await vscode.workspace.getConfiguration().update(key, value, vscode.ConfigurationTarget.Global);
}

/** There is no `source` if the settings are wrong. */
interface FolderConfiguration {
  configuration: Configuration;
  source?: ConfigurationSource;
}

/** Keeps each folder's configuration up to date with the settings, the stored secrets and the environment. */
export class EditorConfiguration implements vscode.Disposable {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  private readonly subscriptions: vscode.Disposable;
  private queue: Promise<void> = Promise.resolve();

  private constructor(
    readonly secrets: vscode.SecretStorage,
    /** Keyed by each workspace folder's URI. The key "" has the window's own configuration. */
    private byFolder: Map<string, FolderConfiguration>,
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
    return this.byFolder.get(folder?.toString() ?? "")?.configuration ?? this.current;
  }

  sourceFor(folder: vscode.Uri | undefined): ConfigurationSource | undefined {
    return (this.byFolder.get(folder?.toString() ?? "") ?? this.byFolder.get(""))?.source;
  }

  /** Saves several settings as one change, so that no model call is made with only some of them. */
  save(write: () => Promise<void>): Promise<void> {
    const saved = this.queue.then(write);
    this.queue = saved.catch(() => undefined);
    return saved.finally(() => this.reload());
  }

  /** Without a value, deletes the secret. */
  async setSecret(storageKey: string, value: string | undefined): Promise<void> {
    await (value ? this.secrets.store(storageKey, value) : this.secrets.delete(storageKey));
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  reload(): Promise<void> {
    this.queue = this.queue.then(async () => {
      this.byFolder = await readAllConfigurations(this.secrets);
      this.changes.emit();
    });
    return this.queue;
  }
}

async function readAllConfigurations(secrets: vscode.SecretStorage): Promise<Map<string, FolderConfiguration>> {
  const folders = [undefined, ...(vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri)];
  const read = folders.map(async (uri) => [uri?.toString() ?? "", await readConfiguration(secrets, uri)] as const);
  return new Map(await Promise.all(read));
}

async function readConfiguration(secrets: vscode.SecretStorage, folder?: vscode.Uri): Promise<FolderConfiguration> {
  const values: SecretValues = { [HUB_TOKEN_VARIABLE]: readVariable(process.env, HUB_TOKEN_VARIABLE) };
  // The fallback keeps the hubs, so that a mistake in another setting does not send requests to the local store.
  let fallback = Settings.parse({});
  try {
    fallback = resolveSettings({ "superagent.hubs": readEditorSettings(folder)["superagent.hubs"] }, process.env);
    for (const name of Object.values(fallback["superagent.hubs"]).map(hubTokenSecretName))
      values[name] = await secrets.get(name);
    const folderSettings = await readFolderSettings(folder, readEditorSettings(folder));
    const settings = resolveSettings(folderSettings.values, process.env);
    const keys = await readApiKeys(secrets, settings);
    for (const name of allSecretNames(settings)) values[name] = await readEditorSecret(secrets, name);
    const source = { settings, keys, secrets: values };
    return { configuration: configureFromSource(source, createEditorModel(settings)), source };
  } catch (error) {
    return { configuration: buildConfiguration(fallback, createUnavailableModel(getErrorMessage(error)), values) };
  }
}

/** A key that the person has saved wins over one in the environment. */
async function readApiKeys(secrets: vscode.SecretStorage, settings: Settings): Promise<ApiKeys> {
  const namesAddress =
    vscode.workspace.getConfiguration().inspect("superagent.model.baseUrl")?.globalValue !== undefined;
  const keys = readEnvironmentKeys(settings, process.env, namesAddress);
  for (const origin of Object.keys(keys)) keys[origin] = (await secrets.get(apiKeyStorageKey(origin))) ?? keys[origin];
  return keys;
}
