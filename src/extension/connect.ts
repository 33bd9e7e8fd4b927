import * as vscode from "vscode";
import { ChannelSettings, CronLine } from "../adapters/channels/settings";
import { webAddress } from "../adapters/device/remote";
import { parseOrRefuse } from "../domain/refusal";
import { RemoteChannel } from "../domain/trigger";
import { keyOf, tryChannel } from "../host/channels";
import type { Connection } from "../host/connection";
import { Form, FORMS, type Service } from "./channel-forms";
import { type EditorConfiguration, namedSecret, readSecret, SIGN_INS } from "./configuration";
import { inertLine } from "./inert";
import { t, words } from "./words";

const SETTING = "superagent.channels";
const PLACES: Partial<Record<Service, string>> = { feishu: "groups", slack: "channels" };

/** A repository's entry as a person has written it. */
type Entry = Partial<Record<Service, Record<string, unknown>>> &
  Partial<Pick<ChannelSettings, "schedule" | "people" | "remote">>;

export interface ConnectParts {
  connection: Connection;
  configuration: EditorConfiguration;
}

export async function chooseChannel(parts: ConnectParts): Promise<void> {
  const items = RemoteChannel.options.map((name) => ({ name, label: words.channel(name) }));
  const { name } = await new Form(t("Connect a Channel"), {}).pick(t("Where should work come from?"), items);
  await (name === "schedule" ? addSchedule(parts) : connect(parts, name));
}

/** Asks what the channel needs, makes a test call, and only then saves. */
export async function connect(parts: ConnectParts, name: Service): Promise<void> {
  const { connection, configuration } = parts;
  const { site } = connection;
  const entry = entryOf(connection);
  const title = t("Connect {0}", words.channel(name));
  const form = new Form(title, entry[name] ?? {}, await webAddress(site.checkout, entry.remote ?? "origin"));
  const fields: Record<string, unknown> = { ...entry[name], ...(await FORMS[name](form)) };
  const secrets: Record<string, string> = {};
  for (const [field, value] of Object.entries(form.secrets)) {
    // Each repository has its own app, so the name ends as its store's does.
    const secret = `${name}_${field.replace(/[A-Z]/, "_$&")}_${site.store.slice(-6)}`.toUpperCase();
    secrets[secret] = value;
    fields[field] = `\${${secret}}`;
  }
  const signIn = Object.values(SIGN_INS).find((one) => fields.token === `\${${one}}`);
  const known = { ...secrets, ...(signIn && { [signIn]: await readSecret(configuration.secrets, signIn) }) };
  const settings = parseOrRefuse(ChannelSettings, { [name]: fields });
  const { account, offered = [] } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: t("Making a test call…") },
    () => tryChannel(site, name, settings, known),
  );
  const places = PLACES[name];
  if (places && offered.length > 0) {
    const watched = [fields[places]].flat();
    const items = offered.map(({ id, name: label }) => ({
      label: inertLine(label, 80),
      description: id,
      picked: watched.includes(id),
    }));
    fields[places] = (await form.pickMany(t("Which should it watch? It always hears direct messages."), items)).map(
      ({ description }) => description,
    );
  }
  const people = form.self && {
    people: { ...entry.people, user: [...new Set([...(entry.people?.user ?? []), form.self])] },
  };
  // A channel that is only given a new token goes on from where it was.
  if (!entry[name]) await connection.call("resetChannel", { channel: name });
  await save(parts, name, { [name]: fields, ...people }, secrets);
  const next = places
    ? offered.length > 0
      ? t("Send it a message, and then choose This Is Me on the board.")
      : t("It is in no group yet, so it hears only direct messages. Add it to one, and connect it again.")
    : t("Only you can ask it for work, until you allow others.");
  void vscode.window.showInformationMessage(`${t("Connected to {0}.", inertLine(account, 100))} ${next}`);
}

export async function addSchedule(parts: ConnectParts): Promise<void> {
  const form = new Form(t("Add a Schedule"), {});
  const cron = await form.text(
    t("When, as a cron line in this machine's time: minute, hour, day, month, weekday"),
    "0 9 * * 1",
    CronLine,
  );
  const request = await form.text(t("What should be done?"), "");
  await save(parts, "schedule", { schedule: [...(entryOf(parts.connection).schedule ?? []), { cron, request }] });
  void vscode.window.showInformationMessage(t("It is scheduled. Its tickets will show on the board."));
}

export async function disconnect(parts: ConnectParts): Promise<void> {
  const entry = entryOf(parts.connection);
  const { schedule = [] } = entry;
  const items = [
    ...RemoteChannel.options.flatMap((name) =>
      name !== "schedule" && entry[name] ? { name, label: words.channel(name), line: undefined } : [],
    ),
    ...schedule.map((line) => ({
      name: "schedule" as const,
      label: inertLine(line.request, 80),
      description: line.cron,
      line,
    })),
  ];
  if (items.length === 0) return void vscode.window.showInformationMessage(t("No channel is connected."));
  const { name, line } = await new Form(t("Disconnect a Channel"), {}).pick(t("Its tickets stay."), items);
  const left = schedule.filter((one) => one !== line);
  const ours =
    JSON.stringify(entry[name]).match(new RegExp(`\\w+_${parts.connection.site.store.slice(-6)}(?=})`, "gi")) ?? [];
  await save(parts, undefined, { [name]: line && left.length > 0 ? left : undefined });
  for (const secret of ours) await parts.configuration.secrets.delete(namedSecret(secret));
}

function entries(): Record<string, Entry> {
  return JSON.parse(JSON.stringify(vscode.workspace.getConfiguration().get(SETTING, {}))) as Record<string, Entry>;
}

function entryOf({ site }: Connection): Entry {
  return entries()[keyOf(site, entries()) ?? ""] ?? {};
}

async function save(
  { connection, configuration }: ConnectParts,
  added: RemoteChannel | undefined,
  change: object,
  secrets: Record<string, string> = {},
): Promise<void> {
  const { site } = connection;
  await configuration.save(async () => {
    for (const [name, value] of Object.entries(secrets)) await configuration.secrets.store(namedSecret(name), value);
    const all = {
      ...entries(),
      [keyOf(site, entries()) ?? site.checkout.repository]: { ...entryOf(connection), ...change },
    };
    await vscode.workspace.getConfiguration().update(SETTING, all, vscode.ConfigurationTarget.Global);
  });
  const { host, channels } = await connection.call("status", {});
  if (added && host !== process.pid && !channels.some(({ channel }) => channel === added))
    void vscode.window.showWarningMessage(
      t(
        "Process {0} hosts this repository. If that is `superagent serve`, add the channel to its settings too.",
        String(host),
      ),
    );
}
