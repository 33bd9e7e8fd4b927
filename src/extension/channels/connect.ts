import * as vscode from "vscode";
import { ChannelSettings, CronLine } from "../../adapters/channels/settings";
import { readRemoteWebUrl } from "../../adapters/git/remote";
import type { Connection } from "../../client/connection";
import { findRepositoryKey } from "../../config/repository-paths";
import { RemoteChannel } from "../../domain/messages/trigger";
import { testChannelConnection } from "../../host/channels";
import { parseOrThrow } from "../../lib/errors";
import {
  type EditorConfiguration,
  readEditorSecret,
  saveSetting,
  secretStorageKey,
  SIGN_IN_SECRETS,
} from "../settings/configuration";
import { showInfo, showWarning, withProgress } from "../ui/dialogs";
import { InputForm } from "../ui/input-form";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { CHANNEL_FORMS, type ServiceChannel } from "./forms";

const CHANNELS_SETTING = "superagent.channels";
const WATCHED_PLACES_FIELD: Partial<Record<ServiceChannel, string>> = { feishu: "groups", slack: "channels" };

/** A repository's value in the channels setting, as a person wrote it, with no defaults filled in. */
type ChannelsEntry = Partial<Record<ServiceChannel, Record<string, unknown>>> &
  Partial<Pick<ChannelSettings, "schedule" | "people" | "remote">>;

export interface ConnectDeps {
  connection: Connection;
  configuration: EditorConfiguration;
}

export async function askToConnect(deps: ConnectDeps): Promise<void> {
  const items = RemoteChannel.options.map((name) => ({ name, label: words.channel(name) }));
  const { name } = await new InputForm(t("Connect a Channel")).pick(t("Where should requests come from?"), items);
  await (name === "schedule" ? addSchedule(deps) : connectService(deps, name));
}

/** Asks what the channel needs, makes a test call, and only then saves. */
export async function connectService(deps: ConnectDeps, name: ServiceChannel): Promise<void> {
  const { connection, configuration } = deps;
  const { paths } = connection;
  const entry = readEntry(connection);
  const form = new InputForm(t("Connect {0}", words.channel(name)));
  const webUrl = await readRemoteWebUrl(paths.checkout, entry.remote ?? "origin");
  const answers = await CHANNEL_FORMS[name](form, { current: entry[name] ?? {}, webUrl });
  const fields: Record<string, unknown> = { ...entry[name], ...answers.fields };
  const secrets: Record<string, string> = {};
  for (const [field, value] of Object.entries(answers.secrets ?? {})) {
    const secretName = `${name}_${field.replace(/[A-Z]/, "_$&")}_${getSecretSuffix(connection)}`.toUpperCase();
    secrets[secretName] = value;
    fields[field] = `\${${secretName}}`;
  }
  const signIn = Object.values(SIGN_IN_SECRETS).find((secretName) => fields.token === `\${${secretName}}`);
  const known = { ...secrets, ...(signIn && { [signIn]: await readEditorSecret(configuration.secrets, signIn) }) };
  const settings = parseOrThrow(ChannelSettings, { [name]: fields });
  const { account, offered = [] } = await withProgress(t("Making a test call…"), () =>
    testChannelConnection(paths, name, settings, known),
  );
  const placesField = WATCHED_PLACES_FIELD[name];
  if (placesField && offered.length > 0) {
    const watched = [fields[placesField]].flat();
    const items = offered.map(({ id, name: label }) => ({
      label: sanitizeLine(label, 80),
      description: id,
      picked: watched.includes(id),
    }));
    const question = t("Which conversations should Superagent watch? It always receives direct messages.");
    fields[placesField] = (await form.pickMany(question, items)).map(({ description }) => description);
  }
  const people = answers.ownAccount && {
    people: { ...entry.people, user: [...new Set([...(entry.people?.user ?? []), answers.ownAccount])] },
  };
  // A channel that only gets a new token keeps its position, and so misses no message.
  if (!entry[name]) await connection.call("resetChannel", { channel: name });
  await saveEntry(deps, name, { [name]: fields, ...people }, secrets);
  const chatAdvice =
    offered.length > 0
      ? t("Send the bot a message, then choose This Is Me on the board, so that Superagent knows your account.")
      : t("The bot is in no group yet, so it receives only direct messages. Add it to a group, then connect again.");
  const advice = placesField
    ? chatAdvice
    : t("Only you can send requests through this channel, until you allow others.");
  showInfo(`${t("Connected to {0}.", sanitizeLine(account, 100))} ${advice}`);
}

export async function addSchedule(deps: ConnectDeps): Promise<void> {
  const form = new InputForm(t("Add a Schedule"));
  const prompt = t("When to run, as a cron line in this machine's time zone: minute, hour, day, month, weekday");
  const cron = await form.askText(prompt, "0 9 * * 1", CronLine);
  const request = await form.askText(t("What should be done?"));
  const { schedule = [] } = readEntry(deps.connection);
  await saveEntry(deps, "schedule", { schedule: [...schedule, { cron, request }] });
  showInfo(t("The schedule is saved. Its tickets will show on the board."));
}

export async function askToDisconnect(deps: ConnectDeps): Promise<void> {
  const entry = readEntry(deps.connection);
  const { schedule = [] } = entry;
  const items = [
    ...RemoteChannel.options.flatMap((name) =>
      name !== "schedule" && entry[name] ? { name, label: words.channel(name), line: undefined } : [],
    ),
    ...schedule.map((line) => ({
      name: "schedule" as const,
      label: sanitizeLine(line.request, 80),
      description: line.cron,
      line,
    })),
  ];
  if (items.length === 0) return showInfo(t("No channel is connected."));
  const form = new InputForm(t("Disconnect a Channel"));
  const { name, line } = await form.pick(t("Choose the channel to disconnect. Its tickets are kept."), items);
  const remaining = schedule.filter((other) => other !== line);
  const generatedName = new RegExp(`\\w+_${getSecretSuffix(deps.connection)}(?=})`, "gi");
  const secretNames = JSON.stringify(entry[name]).match(generatedName) ?? [];
  await saveEntry(deps, undefined, { [name]: line && remaining.length > 0 ? remaining : undefined });
  for (const secretName of secretNames) await deps.configuration.secrets.delete(secretStorageKey(secretName));
}

/** Each repository has its own apps and tokens, so a secret's name ends with the end of the store's name. */
function getSecretSuffix({ paths }: Connection): string {
  return paths.store.slice(-6);
}

function readAllEntries(): Record<string, ChannelsEntry> {
  const json = JSON.stringify(vscode.workspace.getConfiguration().get(CHANNELS_SETTING, {}));
  return JSON.parse(json) as Record<string, ChannelsEntry>;
}

function readEntry({ paths }: Connection): ChannelsEntry {
  return readAllEntries()[findRepositoryKey(paths, readAllEntries()) ?? ""] ?? {};
}

async function saveEntry(
  { connection, configuration }: ConnectDeps,
  added: RemoteChannel | undefined,
  change: object,
  secrets: Record<string, string> = {},
): Promise<void> {
  await configuration.save(async () => {
    for (const [name, value] of Object.entries(secrets)) await configuration.setSecret(secretStorageKey(name), value);
    const all = readAllEntries();
    const key = findRepositoryKey(connection.paths, all) ?? connection.paths.checkout.repository;
    await saveSetting(CHANNELS_SETTING, { ...all, [key]: { ...readEntry(connection), ...change } });
  });
  const { host, channels } = await connection.call("status", {});
  if (!added || host === process.pid || channels.some(({ channel }) => channel === added)) return;
  const advice = t("If that is `superagent serve`, add the channel to its settings too.");
  showWarning(`${t("Another process ({0}) runs Superagent for this repository.", String(host))} ${advice}`);
}
