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
  secretStorageKey,
  SIGN_IN_SECRETS,
} from "../settings/configuration";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { CHANNEL_FORMS, InputForm, type ServiceChannel } from "./forms";

const CHANNELS_SETTING = "superagent.channels";
const WATCHED_PLACES_FIELD: Partial<Record<ServiceChannel, string>> = { feishu: "groups", slack: "channels" };

/** A repository's entry as a person has written it. */
type ChannelsEntry = Partial<Record<ServiceChannel, Record<string, unknown>>> &
  Partial<Pick<ChannelSettings, "schedule" | "people" | "remote">>;

export interface ConnectDeps {
  connection: Connection;
  configuration: EditorConfiguration;
}

export async function chooseAndConnectChannel(parts: ConnectDeps): Promise<void> {
  const items = RemoteChannel.options.map((name) => ({ name, label: words.channel(name) }));
  const { name } = await new InputForm(t("Connect a Channel"), {}).pick(t("Where should requests come from?"), items);
  await (name === "schedule" ? addSchedule(parts) : connectService(parts, name));
}

/** Asks what the channel needs, makes a test call, and only then saves. */
export async function connectService(parts: ConnectDeps, name: ServiceChannel): Promise<void> {
  const { connection, configuration } = parts;
  const { paths: site } = connection;
  const entry = readEntry(connection);
  const title = t("Connect {0}", words.channel(name));
  const form = new InputForm(title, entry[name] ?? {}, await readRemoteWebUrl(site.checkout, entry.remote ?? "origin"));
  const fields: Record<string, unknown> = { ...entry[name], ...(await CHANNEL_FORMS[name](form)) };
  const secrets: Record<string, string> = {};
  for (const [field, value] of Object.entries(form.secrets)) {
    // Each repository has its own app, so the name ends as its store's does.
    const secret = `${name}_${field.replace(/[A-Z]/, "_$&")}_${site.store.slice(-6)}`.toUpperCase();
    secrets[secret] = value;
    fields[field] = `\${${secret}}`;
  }
  const signIn = Object.values(SIGN_IN_SECRETS).find((one) => fields.token === `\${${one}}`);
  const known = { ...secrets, ...(signIn && { [signIn]: await readEditorSecret(configuration.secrets, signIn) }) };
  const settings = parseOrThrow(ChannelSettings, { [name]: fields });
  const { account, offered = [] } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: t("Making a test call…") },
    () => testChannelConnection(site, name, settings, known),
  );
  const places = WATCHED_PLACES_FIELD[name];
  if (places && offered.length > 0) {
    const watched = [fields[places]].flat();
    const items = offered.map(({ id, name: label }) => ({
      label: sanitizeLine(label, 80),
      description: id,
      picked: watched.includes(id),
    }));
    fields[places] = (
      await form.pickMany(t("Which conversations should Superagent watch? It always receives direct messages."), items)
    ).map(({ description }) => description);
  }
  const people = form.ownAccount && {
    people: { ...entry.people, user: [...new Set([...(entry.people?.user ?? []), form.ownAccount])] },
  };
  // A channel that is only given a new token goes on from where it was.
  if (!entry[name]) await connection.call("resetChannel", { channel: name });
  await saveEntry(parts, name, { [name]: fields, ...people }, secrets);
  const next = places
    ? offered.length > 0
      ? t("Send the bot a message, then choose This Is Me on the board, so that Superagent knows your account.")
      : t("The bot is in no group yet, so it receives only direct messages. Add it to a group, then connect again.")
    : t("Only you can send requests through this channel, until you allow others.");
  void vscode.window.showInformationMessage(`${t("Connected to {0}.", sanitizeLine(account, 100))} ${next}`);
}

export async function addSchedule(parts: ConnectDeps): Promise<void> {
  const form = new InputForm(t("Add a Schedule"), {});
  const cron = await form.askText(
    t("When to run, as a cron line in this machine's time zone: minute, hour, day, month, weekday"),
    "0 9 * * 1",
    CronLine,
  );
  const request = await form.askText(t("What should be done?"), "");
  await saveEntry(parts, "schedule", {
    schedule: [...(readEntry(parts.connection).schedule ?? []), { cron, request }],
  });
  void vscode.window.showInformationMessage(t("The schedule is saved. Its tickets will show on the board."));
}

export async function chooseAndDisconnectChannel(parts: ConnectDeps): Promise<void> {
  const entry = readEntry(parts.connection);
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
  if (items.length === 0) return void vscode.window.showInformationMessage(t("No channel is connected."));
  const { name, line } = await new InputForm(t("Disconnect a Channel"), {}).pick(
    t("Choose the channel to disconnect. Its tickets are kept."),
    items,
  );
  const left = schedule.filter((one) => one !== line);
  const ours =
    JSON.stringify(entry[name]).match(new RegExp(`\\w+_${parts.connection.paths.store.slice(-6)}(?=})`, "gi")) ?? [];
  await saveEntry(parts, undefined, { [name]: line && left.length > 0 ? left : undefined });
  for (const secret of ours) await parts.configuration.secrets.delete(secretStorageKey(secret));
}

function readAllEntries(): Record<string, ChannelsEntry> {
  return JSON.parse(JSON.stringify(vscode.workspace.getConfiguration().get(CHANNELS_SETTING, {}))) as Record<
    string,
    ChannelsEntry
  >;
}

function readEntry({ paths: site }: Connection): ChannelsEntry {
  return readAllEntries()[findRepositoryKey(site, readAllEntries()) ?? ""] ?? {};
}

async function saveEntry(
  { connection, configuration }: ConnectDeps,
  added: RemoteChannel | undefined,
  change: object,
  secrets: Record<string, string> = {},
): Promise<void> {
  const { paths: site } = connection;
  await configuration.save(async () => {
    for (const [name, value] of Object.entries(secrets))
      await configuration.secrets.store(secretStorageKey(name), value);
    const all = {
      ...readAllEntries(),
      [findRepositoryKey(site, readAllEntries()) ?? site.checkout.repository]: { ...readEntry(connection), ...change },
    };
    await vscode.workspace.getConfiguration().update(CHANNELS_SETTING, all, vscode.ConfigurationTarget.Global);
  });
  const { host, channels } = await connection.call("status", {});
  if (added && host !== process.pid && !channels.some(({ channel }) => channel === added))
    void vscode.window.showWarningMessage(
      t(
        "Another process ({0}) runs Superagent for this repository. If that is `superagent serve`, add the channel to its settings too.",
        String(host),
      ),
    );
}
