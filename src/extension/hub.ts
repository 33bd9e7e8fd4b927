import * as vscode from "vscode";
import * as z from "zod";
import { Refusal } from "../domain/refusal";
import { keyOf } from "../host/channels";
import { clusterProgram, DEFAULT_LISTEN } from "../host/cluster";
import type { Connection } from "../host/connection";
import { attach } from "../host/hub";
import { hubTokenName } from "../host/secrets";
import { HubAddresses, variable } from "../host/settings";
import { Form } from "./channel-forms";
import type { ConnectParts } from "./connect";
import { inertLine } from "./inert";
import { t } from "./words";

const SETTING = "superagent.hubs";

const Typed = z
  .string()
  .transform((text) => text.split(/[\s,]+/).filter(Boolean))
  .pipe(HubAddresses);

/** Asks for the address and the token, makes a test call, and only then saves. */
export async function attachToHub(parts: ConnectParts): Promise<void> {
  refuseIfFromEnvironment();
  const { hub, site } = parts.connection;
  const form = new Form(t("Attach to a Hub"), {});
  const prompt = t("The hub's address, and after commas those of its standbys");
  const addresses = Typed.parse(
    await form.text(prompt, hub?.addresses.join(", ") ?? `http://${DEFAULT_LISTEN}`, Typed),
  );
  await form.secret("token", t("Your token, from `superagent token add`."));
  const { token } = form.secrets;
  const { team } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: t("Making a test call…") },
    async () => {
      const client = await attach({ addresses, token }, site.checkout);
      return client.call("status", {}).finally(() => client.close());
    },
  );
  const left = hub ? 0 : (await parts.connection.call("openTickets", {}).catch(() => [])).length;
  await save(parts, addresses, token);

  const waiting = left > 0 ? ` ${t("The open tickets of this machine wait until you detach.")}` : "";
  void vscode.window.showInformationMessage(t("Attached as {0}.", inertLine(team?.person ?? "", 64)) + waiting);
}

export async function enableDevice({ connection }: ConnectParts): Promise<void> {
  refuseUnlessAttached(connection);
  await clusterProgram();
  await vscode.workspace
    .getConfiguration()
    .update("superagent.device.enabled", true, vscode.ConfigurationTarget.Global);
}

export async function detachFromHub(parts: ConnectParts): Promise<void> {
  refuseIfFromEnvironment();
  refuseUnlessAttached(parts.connection);
  await save(parts, undefined);
  void vscode.window.showInformationMessage(t("Detached. The hub keeps its tickets."));
}

function refuseUnlessAttached({ hub }: Connection): void {
  if (!hub) throw new Refusal(t("This repository is not attached to a hub."));
}

function refuseIfFromEnvironment(): void {
  if (variable(process.env, "SUPERAGENT_HUB"))
    throw new Refusal(t("SUPERAGENT_HUB names the hub. Start VS Code without it to choose one here."));
}

function save({ connection, configuration }: ConnectParts, addresses?: string[], token = ""): Promise<void> {
  return configuration.save(async () => {
    const settings = vscode.workspace.getConfiguration();
    const all = { ...settings.get<Record<string, string[]>>(SETTING) };
    const key = keyOf(connection.site, all) ?? (addresses ? connection.site.checkout.repository : ".");
    const { [key]: before, ...others } = all;
    if (before && !Object.values(others).some((one) => hubTokenName(one) === hubTokenName(before)))
      await configuration.secrets.delete(hubTokenName(before));
    if (addresses) await configuration.secrets.store(hubTokenName(addresses), token);
    await settings.update(SETTING, { ...others, [key]: addresses }, vscode.ConfigurationTarget.Global);
  });
}
